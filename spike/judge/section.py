"""A check's section of the report: what it has to show besides the rows of its rules.

These records say what is shown, and not how. The terminal, Markdown and HTML each draw every kind of block in their
own way, and none of them takes any text for markup.
"""

from collections.abc import Sequence

from spike.model.frozen import frozen


@frozen
class Quoted:
    """Text that spike did not write, such as an error message. Markdown puts it in a code span."""

    text: str

    def __str__(self) -> str:
        return self.text


@frozen
class Sentence:
    """A line of prose, as in `Sentence(["On the base, ", Quoted(failure)])`."""

    parts: Sequence[str | Quoted]
    explanation: str = ""  # for a reader who is new to spike; only the page has room for it
    is_aside: bool = False  # the page draws it faintly

    @property
    def text(self) -> str:
        """The parts, joined."""
        return "".join(str(part) for part in self.parts)


@frozen
class Outcome:
    """What one input gave on the base (the code before the change), on the change, and on any rival solution."""

    input: str
    test: str  # the test that the input was taken from
    on_base: str
    with_change: str
    with_rival: str = ""
    meaning: str = ""  # what to make of the results
    code: str = ""  # a test that shows it, which the page offers for copying
    is_wrong: bool = False  # the change's result is known to be wrong, and does not merely differ


@frozen
class Examples:
    """Inputs on which the change is compared with the base or, if there is one, with a rival solution."""

    outcomes: Sequence[Outcome]
    rival: str = ""  # what that solution is called, as in "reference"; its results are taken to be right


@frozen
class MarkedLine:
    """A line of a changed file and, if the mark is about an edit to it, how it reads before and after that edit."""

    file: str
    line: int
    before: str = ""
    after: str = ""

    @property
    def place(self) -> str:
        """The file and the line, as in `fees.py:2`."""
        return f"{self.file}:{self.line}"


@frozen
class MarkedLines:
    """Lines of the change of which the same thing is to be said.

    Every report lists them. The page also shows each on its line of the diff, and so do a forge's annotations.
    """

    name: str  # shown where a rule's finding shows the rule's id, as in "survivor"
    lines: Sequence[MarkedLine]
    lead: str  # introduces the list, and ends in a colon
    note: str  # said on each line
    fault: str  # what is wrong with each line, for SARIF, as in "the tests still pass when this line is made wrong"
    advice: str  # the user's next step, for SARIF

    @property
    def has_edits(self) -> bool:
        """Whether the lines come with a `before` and an `after`."""
        return any(line.before or line.after for line in self.lines)


@frozen
class Code:
    """A whole file, for the reader to copy as it stands."""

    path: str  # where it belongs in the project
    source: str


Block = Sentence | Examples | MarkedLines | Code


@frozen
class Section:
    """The blocks of one check, in the order in which they are drawn. A block that lists nothing is not drawn."""

    title: str  # names it in the page's links and to a screen reader; it is not drawn as a heading
    blocks: Sequence[Block]
    introduces_the_diff: bool = False  # the page puts it above the diff, and not under the verdict
    priority: int = 0  # a section with a higher one comes first


@frozen
class ReplayLine:
    """What a check has to say in the summary of a replay."""

    label: str  # one short word
    text: str
