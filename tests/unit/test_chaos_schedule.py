import random

from tests.chaos.schedule import FAULTS, schedule


def test_a_seed_fixes_the_faults_and_their_order():
    first, again, other = (schedule(random.Random(seed), 200) for seed in (1, 1, 2))
    assert first == again != other
    assert (len(first), set(first)) == (200, set(FAULTS))
