"""Interleaved rounds, and the table that they print."""

import statistics

ROUNDS = 5
_UNITS = {
    "ms": (1000, ".2f"),
    "µs": (1e6, ".0f"),
    "/s": (1, ",.0f"),
    "": (1, ".3f"),
    "B": (1, ",.0f"),
    "#": (1, ",.0f"),
    "s": (1, ".1f"),
    "MB": (1e-6, ",.0f"),
    "MiB": (2**-20, ",.0f"),
    "%": (100, ".1f"),
}


def heading():
    print("| Measure | Result | Baseline | Ratio | Target | |\n|---|---|---|---|---|---|", flush=True)


def compare(name, ours, baseline, *, unit="ms", at_most=None, at_least=None, brief=False):
    """After one round to warm up, the two take turns to go first. The ratio is the median of the rounds' ratios.

    Rounds that are `brief` are at the mercy of a moment's noise, so there are five times as many.
    """
    pairs = []
    for number in range(ROUNDS * (5 if brief else 1) + 1):
        pair = (baseline(), ours())[::-1] if number % 2 else (ours(), baseline())
        pairs += [pair] * (number > 0)
    ratio = statistics.median(one / other for one, other in pairs)
    result, base = (_show(statistics.median(side), unit) for side in zip(*pairs, strict=True))
    _row(name, result, base, f"{ratio:.2f}", ratio, at_most, at_least, "")


def compare_once(name, value, baseline, unit, *, at_most):
    """For what does not vary from run to run, or is a worst case, and so has no rounds."""
    ratio = value / baseline
    _row(name, _show(value, unit), _show(baseline, unit), f"{ratio:.2f}", ratio, at_most, None, "")


def figure(name, value, unit, *, at_most=None, at_least=None):
    _row(name, _show(value, unit), "", "", value, at_most, at_least, unit)


def _show(value, unit):
    scale, style = _UNITS[unit]
    return f"{value * scale:{style}} {unit}".replace(" /", "/").strip(" #")


def _row(name, result, base, ratio, value, at_most, at_least, unit):
    target = verdict = ""
    if (bound := at_least if at_most is None else at_most) is not None:
        target = f"at {'most' if at_least is None else 'least'} {_show(bound, unit) if unit else bound}"
        verdict = "met" if (value <= bound if at_least is None else value >= bound) else "MISSED"
    print(f"| {name} | {result} | {base} | {ratio} | {target} | {verdict} |", flush=True)
