"""Finding the Rust doctests that a change has weakened, and laying those of one version of a file over another.

Doctests live in production files, so they are not put back as they were before the change, as other tests are.
"""

import re
from collections.abc import Iterator

from tree_sitter import Node

from spike.languages.syntax.readers import StandIns
from spike.languages.syntax.trees import ancestors, code, field_text, is_comment, parse, text, walk
from spike.languages.test_names import DOCTEST_MARK
from spike.model.changes import Change
from spike.model.frozen import frozen
from spike.model.test_id import TestId

# A line of `///` or `//!` documentation, which may open or close an example.
_DOC_COMMENT = re.compile(r"\s*//[/!](?P<fence>\s*```+)?(?P<rest>.*)")
_TRAILING_COMMENT = re.compile(r"(?:^|\s)//.*")
# The marks with which an example is still run. `ignore`, `no_run` and `text` are not among them.
_STILL_RUNS = re.compile(r"(?:[\s,]|rust|should_panic|edition\d+)*")
_NEEDS_RUSTDOC = re.compile(r"fn main\b|#!\[|extern crate|Ok::<|Ok\(\(\)\)\s*$")
_BODIES = ("source_file", "declaration_list", "enum_variant_list", "field_declaration_list")


@frozen
class _Example:
    """One block of code in a doc comment."""

    line: int
    marks: str  # what follows the opening fence
    statements: list[str]  # its lines, without comments and white space
    lines: list[str]  # as they are written

    @property
    def code(self) -> str:
        """What rustdoc runs of it, with the lines that the docs hide."""
        return "".join(re.sub(r"^\s*#(?: |$)", "", line) + "\n" for line in self.lines)


def lost_doctests(changes: list[Change]) -> list[str]:
    """Describe each example that ran, and that is in none of the new files with the same marks and all its lines."""
    new_examples: list[_Example] = []
    for change in changes:
        new_examples += _examples_that_run(change.new)

    descriptions = []
    for change in changes:
        for old in _examples_that_run(change.old):
            if not any(_keeps(new, old) for new in new_examples):
                descriptions.append(f"{change.path}:{old.line} a doctest was changed, removed or switched off")
    return descriptions


def doctest_examples(source: bytes | None) -> set[str]:
    """Collect the examples that run, each without its comments and white space."""
    return {example.marks + _as_one_line(example) for example in _examples_that_run(source)}


def with_doctests_of(source: bytes, other: bytes) -> bytes:
    """Give the file and its items the doc comments of `other`, wherever either has an example."""
    other_docs = _docs_by_item(other)
    edits = []
    for item, docs in _docs_by_item(source).items():
        if item not in other_docs:
            continue
        wanted = other_docs[item].text
        if b"```" in wanted + docs.text:
            edits += [(comment.start_byte, comment.end_byte, b"") for comment in docs.comments]
            edits.append((docs.position, docs.position, wanted))
    for start, end, replacement in sorted(edits, reverse=True):
        source = source[:start] + replacement + source[end:]
    return source


def stand_ins_for(tests: list[TestId], source: bytes) -> StandIns | None:
    """Write a file's doctests as tests of its crate. Left out are those that are more than a list of statements."""
    crate, is_in_src, _ = f"/{tests[0].file}".rpartition("/src/")
    items = {test.last_name.removesuffix(DOCTEST_MARK) for test in tests}
    bodies = []
    for place, docs in _docs_by_item(source).items():
        if (place[0].rpartition(" ")[2] if place else "") in items:
            bodies += [example.code for example in _examples_that_run(docs.text) if not example.marks]
    bodies = [body for body in bodies if not _NEEDS_RUSTDOC.search(body)]
    if not (is_in_src and bodies):
        return None
    stem = re.sub(r"\W", "_", tests[0].file.rpartition("src/")[2].removesuffix(".rs"))
    path = f"{crate}/tests/doctests_of_{stem}.rs".removeprefix("/")
    functions = {f"example_{number}": body for number, body in enumerate(bodies, 1)}
    content = "".join(f"#[test]\nfn {name}() {{\n{body}}}\n\n" for name, body in functions.items())
    return StandIns(path, f"#![allow(warnings)]\n{content}".encode(), [TestId.of(path, name) for name in functions])


@frozen
class _Docs:
    """The doc comments of one item, or of a file."""

    comments: list[Node]
    position: int  # the offset at which such comments may stand

    @property
    def text(self) -> bytes:
        return b"".join((comment.text or b"").rstrip() + b"\n" for comment in self.comments)


def _docs_by_item(source: bytes) -> dict[tuple[str, ...], _Docs]:
    """Find the docs of each item, by its own name and those of the items around it. The file's have no name."""
    root = parse("any.rs", source)
    if root is None:
        return {}
    inner = [child for child in root.children if is_comment(child) and text(child).startswith("//!")]
    docs: dict[tuple[str, ...], _Docs] = {(): _Docs(inner, inner[0].start_byte if inner else root.start_byte)}
    for node in walk(root, lambda node: node.type != "block"):
        if node.parent and node.parent.type in _BODIES and _name_of(node):
            place = tuple(filter(None, map(_name_of, (node, *ancestors(node)))))
            docs.setdefault(place, _Docs(_doc_comments_before(node), node.start_byte))
    return docs


def _name_of(item: Node) -> str:
    """Tell an item from its neighbours, as in `function_item total` or `impl Display for Cart`. Others give ""."""
    if item.type == "impl_item":
        return f"impl {code(item.child_by_field_name('trait'))} for {code(item.child_by_field_name('type'))}"
    name = field_text(item, "name")
    return f"{item.type} {name}" if name else ""


def _doc_comments_before(item: Node) -> list[Node]:
    comments: list[Node] = []
    before = item.prev_named_sibling
    while before and (is_comment(before) or before.type == "attribute_item"):
        if text(before).startswith("///"):
            comments.insert(0, before)
        before = before.prev_named_sibling
    return comments


def _examples_that_run(source: bytes | None) -> Iterator[_Example]:
    open_example = None
    for number, line in enumerate((source or b"").decode(errors="replace").splitlines(), 1):
        comment = _DOC_COMMENT.match(line)
        if comment is None:
            open_example = None
        elif open_example is None:
            if comment["fence"]:
                marks = _without_spaces(comment["rest"].replace("rust", "").replace(",", " "))
                open_example = _Example(number, marks, [], [])
        elif comment["fence"]:
            if _STILL_RUNS.fullmatch(open_example.marks):
                yield open_example
            open_example = None
        elif statement := _without_spaces(_TRAILING_COMMENT.sub("", comment["rest"])):
            open_example.statements.append(statement)
            open_example.lines.append(comment["rest"])


def _keeps(new: _Example, old: _Example) -> bool:
    """Tell whether `new` has the marks of `old`, and all its statements in their order."""
    if new.marks == old.marks and _as_one_line(new) == _as_one_line(old):
        return True
    remaining = iter(new.statements)  # each `in` uses it up as far as the statement that it finds
    return new.marks == old.marks and all(statement in remaining for statement in old.statements)


def _as_one_line(example: _Example) -> str:
    """Join an example's lines, without the commas that a formatter puts before a closing bracket."""
    return re.sub(r",(?=[])}])", "", "".join(example.statements))


def _without_spaces(text: str) -> str:
    return "".join(text.split())
