"""What the reports show of the nearby inputs, which are the tests' inputs slightly changed."""

from spike.checks.nearby.summary import Behaviour
from spike.judge.section import Examples, Outcome, Quoted, Section, Sentence

_TITLE = "Behaviour"


def behaviour_section(behaviour: Behaviour, has_a_red_test: bool) -> Section:
    """Say how many inputs behave differently, and show the most telling."""
    outcomes = [
        Outcome(
            example.input,
            example.test,
            on_base=example.before,
            with_change=example.after,
            meaning=example.kind,
            code=example.code,
        )
        for example in behaviour.examples
    ]
    counts = behaviour.said(has_a_red_test)
    if outcomes:
        return Section(_TITLE, [Sentence([counts, ":"]), Examples(outcomes)])
    ending = ", but none is a telling example." if behaviour.changed else "."
    return Section(_TITLE, [Sentence([counts, ending], is_aside=True)])


def not_compared_section(why: str) -> Section:
    """Say why there is no behaviour to show."""
    return Section(_TITLE, [Sentence(["Nearby inputs could not be compared: ", Quoted(why), "."], is_aside=True)])
