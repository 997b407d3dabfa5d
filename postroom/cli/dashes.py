"""Free text that starts with a dash, such as a list or a diff."""

import re

import click

_NAMED = re.compile(r"-+[^\W\d][^\s=]*")


class TextCommand(click.Command):
    """Takes as text an argument that cannot be an option, not even a misspelt one."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        takes_value = {name: not one.is_flag for one in options for name in (*one.opts, *one.secondary_opts)}
        try:
            return super().parse_args(ctx, _options_first(args, takes_value))
        except click.NoSuchOption as error:
            hint = "If it is text, put the options first, then `--`, then the text."
            raise click.UsageError(f"{error.format_message()} {hint}", ctx) from None


def _options_first(args: list[str], takes_value: dict[str, bool]) -> list[str]:
    options: list[str] = []
    texts: list[str] = []
    rest = iter(args)
    for arg in rest:
        if arg == "--":
            texts += rest
        elif not _may_be_option(arg, list(takes_value)):
            texts.append(arg)
        elif not takes_value.get(arg):
            options.append(arg)
        elif (value := next(rest, None)) is not None:
            options += (arg, value)
        else:
            # Left last, so that click reports its missing value.
            return [*options, arg]
    return [*options, "--", *texts]


def _may_be_option(arg: str, names: list[str]) -> bool:
    if not (named := _NAMED.match(arg)):
        return False
    rest = arg[named.end() :]
    if not rest.strip() or rest.startswith("="):
        return True
    if "\n" in rest.strip():
        return False
    import difflib

    # Words follow. That is a sentence, unless an option was quoted together with its value: "--kind task".
    return bool(difflib.get_close_matches(named[0].lower(), names, cutoff=0.8))
