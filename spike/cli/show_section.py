"""A check's section of the report, on the terminal.

A section is made of blocks: sentences, marked lines of code, and examples of what an input gives. An example compares
the change with the base (the code before it) or with a rival, which is another solution.
"""

from rich.text import Text

from spike.cli.terminal import NEW_LINE, out, say, text
from spike.judge.section import Code, Examples, MarkedLines, Outcome, Section, Sentence
from spike.model.text import listing

_WIDEST_INPUT = 44  # columns; a longer input does not push the other results to the right
_MOST_EDITS = 5
_MOST_PLACES = 8
_UNDER_AN_INPUT = " " * 6


def show_section(section: Section) -> None:
    """Print a blank line, and then the section's blocks."""
    say()
    for block in section.blocks:
        match block:
            case Sentence():
                say(block.text)
            case Code():
                _show_code(block)
            case Examples() if block.rival:
                _show_against_the_rival(block)
            case Examples():
                _show_against_the_base(block)
            case MarkedLines() if block.has_edits:
                _show_edits(block)
            case MarkedLines() if block.lines:
                say(block.lead, " ", listing([marked.place for marked in block.lines], most=_MOST_PLACES))


def _show_code(code: Code) -> None:
    """Print a file with nothing added to its lines, so that it can be copied."""
    say(text("To run it, save this as ", "dim"), text(code.path, "bold"), text(":", "dim"), NEW_LINE)
    for line in code.source.rstrip("\n").split("\n"):
        say(line)
    say()


def _show_against_the_base(examples: Examples) -> None:
    """Print `INPUT  OLD -> NEW  (MEANING)` in columns. Results that do not fit beside their input go under it."""
    longest_input = max((len(outcome.input) for outcome in examples.outcomes), default=0)
    width = min(longest_input, _WIDEST_INPUT)
    for outcome in examples.outcomes:
        padded_input = outcome.input.ljust(width)
        results = Text.assemble(text(outcome.on_base), text(" -> ", "dim"), text(outcome.with_change))
        meaning = _meaning_of(outcome)
        if len(f"  {padded_input}  {results.plain}{meaning.plain}") <= out.width:
            say("  ", text(padded_input, "bold"), "  ", results, meaning)
        else:
            say("  ", text(outcome.input, "bold"), meaning)
            say(_UNDER_AN_INPUT, results)


def _show_against_the_rival(examples: Examples) -> None:
    """Print each input, with the rival's result and the change's under it."""
    width = max(len(examples.rival), len("change"))
    for outcome in examples.outcomes:
        say("  ", text(outcome.input, "bold"), _meaning_of(outcome))
        say(_UNDER_AN_INPUT, text(examples.rival.ljust(width), "dim"), "  ", outcome.with_rival)
        say(_UNDER_AN_INPUT, text("change".ljust(width), "dim"), "  ", outcome.with_change)


def _meaning_of(outcome: Outcome) -> Text:
    return text(f"  ({outcome.meaning})" if outcome.meaning else "", "dim")


def _show_edits(block: MarkedLines) -> None:
    say(block.lead)
    for marked in block.lines[:_MOST_EDITS]:
        say("  ", text(marked.place, "bold"))
        say(text(f"    - {marked.before}", "dim"))
        say(f"    + {marked.after}")
    if len(block.lines) > _MOST_EDITS:
        say(f"  and {len(block.lines) - _MOST_EDITS} more, in the report")
