import random
from collections import Counter

from tests.chaos.moves import STEPS
from tests.chaos.schedule import FAULTS, schedule


def test_a_seed_fixes_the_faults_and_their_order():
    first, again, other = (schedule(random.Random(seed), 200) for seed in (1, 1, 2))
    assert first == again != other
    assert (len(first), set(first)) == (200, set(FAULTS))


def test_a_long_run_aims_several_kills_and_power_cuts_at_each_step_of_a_move():
    for seed in range(20):
        kinds = Counter(schedule(random.Random(seed), 400))
        assert all(kinds[f"{fault} {step}"] >= 5 for fault in ("kill", "power cut") for step in STEPS)
