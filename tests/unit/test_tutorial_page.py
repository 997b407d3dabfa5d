"""The tutorial's tests cannot pass over a command, or over output that is not as the page shows it."""

import pytest

from tests.support import pages, tutorial

PAGE = pages.read(tutorial.PAGE)


def test_new_shell_block_is_a_step_in_the_terminal_last_named():
    added = tutorial.steps(f"{PAGE}\nIn **terminal 7**:\n\n```sh\npostroom who\n```\n")
    assert added == [*tutorial.steps(PAGE), tutorial.Step(7, "sh", "postroom who\n")]


@pytest.mark.parametrize(
    "addition",
    [
        "```console\n$ postroom who\n```",
        "```\npostroom who\n```",
        "~~~sh\npostroom who\n~~~",
        "- Then:\n  ```sh\n  postroom who\n  ```",
        "    postroom who",
        "Then run `postroom who`.",
    ],
)
def test_command_in_any_other_form_is_refused(addition):
    with pytest.raises(AssertionError, match="No test runs"):
        tutorial.steps(f"{PAGE}\n{addition}\n")


def test_output_may_differ_in_seqs_and_ages_but_not_in_counts_or_words():
    sample = "Completed (2)\n  seq 12  1m  ... by tester\n"
    output = "Completed (2)\n  seq 7  3s  planner -> tester  by tester\n"
    assert tutorial.is_shown(sample, output)
    assert not tutorial.is_shown(sample, output.replace("(2)", "(1)"))
    assert not tutorial.is_shown(sample, output.replace("by tester", "by fixer"))
