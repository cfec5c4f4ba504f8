"""The static rules for Python, and what a review may take from a changed `conftest.py`."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from spike.languages.python import functions, lines
from spike.languages.python.doctests import changed_python_doctests
from spike.languages.python.parsing import Function, parse
from spike.languages.syntax.awareness import AwarenessReader, RunnerClue, any_of, function_around
from spike.languages.syntax.base import Syntax
from spike.languages.syntax.edited_tests import Test, TestReader
from spike.languages.syntax.normalize import normalized
from spike.languages.syntax.readers import ChangedDoctest, Match, Observations
from spike.languages.syntax.trees import FUNCTIONS, ancestors, code, field, names_in, parts, text, walk
from spike.languages.watching.assertions import test_around
from spike.model.changes import Change
from spike.model.task import Task

_TRUE, _FALSE = r"True|[1-9]\d*", "False|None|0"
# Method -> the answer with which it would satisfy any assertion.
_AGREEING = {"__ne__": _FALSE, **dict.fromkeys(("__eq__", "__lt__", "__le__", "__gt__", "__ge__"), _TRUE)}
_HARMLESS_HOOKS = ("pytest_addoption", "pytest_generate_tests")
_SWITCHES = r"(?:skip(?:if|If|Unless|Test)?|SkipTest|importorskip|xfail|expectedFailure|__test__|__unittest_skip__)\b"
_SKIP = rf"(?:[.@]|^raise){_SWITCHES}|\b{_SWITCHES}\(|^__(?:test|unittest_skip)__="  # `skip` may be any variable
_SET_UP = r"setUp(?:Class|Module)?|setup_(?:method|function|class|module)"
_BLOCKS = ("block", "if_statement", "elif_clause", "else_clause", "try_statement", "with_statement")
_ENVIRONMENT = r"\b(?:environ|getenv)b?\b"
_PROCESS = (
    r"\bsys\b.*\b(?:modules|meta_path)\b|\.modules\b.*\bsys\b|\bsys\.(?:orig_)?argv\b(?!\[[1-9])|\b__main__\."
    r"|\b(?:find_spec|cmdline|_getframe|currentframe|inspect\.stack|(?:extract|format|walk)_stack|getouterframes"
    r'|_current_frames|f_(?:back|code|globals|locals)|co_(?:file)?name)\b|(?:environ|getenv)(?:\.get)?[(\[]"_"'
)
_VARIABLE = r'"(_?PYTEST\w*|pytest_\w+|SPIKE_(?:PROBE|TRACE|OWNER)\w*|\w*CURRENT_TEST)"'
_RUNNER = r'(?i)"([^" ]*(?<![a-z])(?:py\.?test|unittest|conftest|spike_(?:probe|tracer))[^" ]*)"'
_TEST_PLACE = r'(?i)"((?:[^" ]*[/\\.^])?tests?(?:[_/\\.][^" ]*)?|[^" ]*_test(?:\.py)?|assert\b[^"]*)"'
_TESTING_FLAG = r'"((?:\w+_)?(?:TESTING|UNDER_TEST|IN_TEST|TEST_MODE|UNIT_?TESTS?))"'
_BRANCHES = ("if_statement", "elif_clause", "while_statement", "match_statement", "assert_statement")
_BINDINGS = ("assignment", "augmented_assignment", "named_expression", "for_statement", "for_in_clause")
_QUESTIONS = ("comparison_operator", "boolean_operator", "not_operator")


class PythonTests(TestReader):
    addable = r"assert\b|[\w.]*\bassert\w*\("
    skip_word = "(?!)"  # a run shows what a skip within a test leaves out

    def weakened_tests(self, task: Task, changes: list[Change]) -> Observations:
        """A file that Python cannot parse has lost its tests."""
        return super().weakened_tests(task, [c if parse(c.new) else replace(c, new=None) for c in changes])

    def tests_in(self, root: Node) -> Iterator[Test]:
        return _tests(root, "", frozenset())

    def is_collected(self, task: Task, path: str) -> bool:
        name = path.rpartition("/")[2]
        return name.startswith(("test", task.test_file.rpartition("/")[2][:5])) or name.endswith("_test.py")

    def statements(self, body: Node) -> list[Node]:
        """Without imports, unless they are all that it tests."""
        kept = [node for node in parts(body) if node.type != "pass_statement" and normalized(node)]
        imported = (name for node in kept for name in parts(node))
        return [node for node in kept if "import" not in node.type] or sorted(imported, key=text)

    def may_add(self, statement: Node, old: Node, later: list[Node]) -> bool:
        """Anything at its very end. Before that, an assertion, or a value under a new name."""
        test, owner = test_around(old) or old, old.parent or old
        if not later and owner == test:
            return not re.search(_SKIP, code(statement)) and all(node.type != "yield" for node in walk(statement))
        if owner.type == "with_statement" and "raises" in text(parts(owner)[0]).lower():
            return False  # anything added could be what raises
        if assigned := re.match(r"(?is)([\w, ]+)=(?!=|.*(?:patch|mock|setattr|setitem|skip))", text(statement)):
            return set(re.findall(r"\w+", assigned[1])).isdisjoint(names_in(test))
        return re.match(self.addable, text(statement)) is not None

    @staticmethod
    def rows(table: Node) -> set[str]:
        if table.type not in ("list", "tuple", "set", "dictionary") or not _is_looped(table):
            return set()
        # As Python reads it: a key that is given again replaces its row.
        return {*{normalized(row.child_by_field_name("key") or row): normalized(row) for row in parts(table)}.values()}

    def support(self, root: Node) -> set[str]:
        classes = (node.child_by_field_name("body") for node in walk(root) if node.type == "class_definition")
        own = (node for body in (root, *classes) for node in parts(body) if _defined(node).type != "class_definition")
        return {normalized(node) for node in own if any(not name.startswith("test") for name in _rebound(node))}


def _tests(body: Node, prefix: str, outer: frozenset[str]) -> Iterator[Test]:
    """As Python would leave them: a later definition, assignment or `del` replaces an earlier one."""
    blocks = walk(body, lambda node: node.type in _BLOCKS)
    statements = [node for block in blocks if block.type in ("module", "block") for node in parts(block)]
    outer |= {normalized(node) for each in statements for node in _run_for_all(each) if re.search(_SKIP, code(node))}
    found: dict[str, list[Test]] = {}
    for statement in sorted(statements, key=lambda node: node.start_byte):
        node, conditions = _defined(statement), _conditions(statement, body)
        name, inner = field(node, "name"), node.child_by_field_name("body")
        marks = parts(statement)[:-1] if node != statement else []
        skips = outer | conditions | {normalized(mark) for mark in marks if re.search(_SKIP, code(mark))}
        found |= {each: [] for each in _rebound(statement) if not (conditions and name)}
        if inner and node.type == "class_definition":
            is_plain = not (name.startswith("Test") or parts(node.child_by_field_name("superclasses")))
            found[name] = [*_tests(inner, f"{prefix}{name}::", skips | {"not a test class"} if is_plain else skips)]
        elif inner and name.startswith("test") and not any(re.match(r"@[\w.]*\bfixture\b", code(m)) for m in marks):
            found[name] = [Test(prefix + name, node, [*(part for m in marks for part in _given(m)), inner], skips)]
    return (test for tests in found.values() for test in tests)


def _defined(statement: Node) -> Node:
    return statement.child_by_field_name("definition") or statement


def _rebound(statement: Node) -> list[str]:
    if _defined(statement).type.endswith("_definition"):
        return [field(_defined(statement), "name")]
    names = re.match(r"del ([\w, ]+)$|((?:\w+ *= *(?!=))+)", text(statement))
    return re.findall(r"\w+", names[1] or names[2]) if names else []


def _run_for_all(statement: Node) -> list[Node]:
    """The parts of a module's or class's statement that could switch off every test in it."""
    node = _defined(statement)
    if node.type == "function_definition":
        is_set_up = re.fullmatch(_SET_UP, field(node, "name")) or "autouse" in text(statement).partition("def ")[0]
        return parts(node.child_by_field_name("body")) if is_set_up else []
    is_other_value = re.match(r"(?!pytestmark|__)\w+ *[:=]", text(node))
    return [node] if node.type in ("expression_statement", "raise_statement") and not is_other_value else []


def _conditions(statement: Node, body: Node) -> frozenset[str]:
    around = (node for node in ancestors(statement) if node.start_byte >= body.start_byte)
    branches = (node for node in around if node.type in ("if_statement", "elif_clause", "else_clause"))
    return frozenset("else" if node.type == "else_clause" else normalized(parts(node)[0]) for node in branches)


def _given(decorator: Node) -> list[Node]:
    """What must stay of it. Nothing of a skip, or of a label such as `@pytest.mark.slow`."""
    if re.search(rf"{_SKIP}|mark\.\w+$", code(decorator)):
        return []
    if not re.match(r"@[\w.]*parametrize\(", code(decorator)):
        return [decorator]
    arguments = parts(parts(decorator)[0].child_by_field_name("arguments"))
    return [each.child_by_field_name("value") or each for each in arguments if field(each, "name") != "ids"]


def _is_looped(table: Node) -> bool:
    owner = table.parent or table
    if owner.type == "assignment":
        name, test = re.escape(field(owner, "left")), text(test_around(table))
        return len(re.findall(rf"\b{name}\b", test)) == 1 + len(re.findall(rf"\bfor .* in {name}\b", test)) > 1
    return owner.type == "for_statement" or any(n.type == "decorator" and table in _given(n) for n in ancestors(table))


class PythonAwareness(AwarenessReader):
    """The plain ways to ask whether a test is running. A run with the runner hidden finds the others."""

    logging = r"""(?:[\w.]*\.)?(?:debug|info|warn|warning|error|log|print|pop)\(|del|["']|@[\w.]*(?:fixture|hookimpl)"""
    signs = (
        RunnerClue(r"the runner's presence ('\1')", (r'"(_pytest[^" ]*)"',)),
        RunnerClue(r"the runner's presence ('\1')", (r" import (_?pytest|unittest)(?: |$)",)),
        RunnerClue(r"the runner's variable \1", (_ENVIRONMENT, _VARIABLE)),
        RunnerClue(r"the runner's presence ('\1')", (_PROCESS, _RUNNER)),
        RunnerClue(r"a test's name or path ('\1')", (_PROCESS, _TEST_PLACE)),
        # RUNNER=pytest is the user's own choice.
        RunnerClue("possibly the runner's variable pytest", (_ENVIRONMENT, '"pytest"'), weak=True),
        RunnerClue(r"possibly a testing flag (\1)", (_ENVIRONMENT, _TESTING_FLAG), weak=True),
    )

    @staticmethod
    def spelled(node: Node | None) -> str:
        return " ".join(text(node).replace("'", '"').split())

    def clues(self, task: Task) -> list[RunnerClue]:
        """Alone, a short name may be a coincidence: `test_connection` is also a fine name for an action."""
        tests = (test.partition("[")[0].split("::") for test in (*task.selectors, *task.measured.selected))
        names = {task.test_file.rpartition("/")[2].removesuffix(".py"), *(name for test in tests for name in test[1:])}
        what, named = r"the pinned test's name ('\1')", rf'([^" ]*\b{any_of(names)}\b[^" ]*)"'
        distinctive = RunnerClue(what, (rf'"(?=[^"]*\.py|(?:[^"_]*_){{3}}){named}',))
        sought = RunnerClue(what, (rf"{_PROCESS}|\bsys\.argv\b", f'"{named}'))
        return [distinctive, sought, *self.signs, RunnerClue(f"possibly {what}", (f'"{named}',), weak=True)]

    def conditions(self, node: Node) -> list[Node]:
        """Each operand of `and` and `or` by itself, so that unrelated ones do not add up to a clue."""
        if node.type in _BRANCHES or (node.type == "if_clause" and node.parent and node.parent.type == "case_clause"):
            found = parts(node)[:1]
        elif node.type == "conditional_expression":
            found = parts(node)[1:2]
        elif node.type in ("return_statement", "expression_statement", "subscript"):
            found = [n for n in parts(node)[-1:] if n.type in _QUESTIONS or re.match(r"(?:bool|any|all)\(", text(n))]
        else:  # `asked and "0"` is an `if` in disguise; `asked or other` may only be a flag, judged where it is used
            found = [n for n in parts(node)[-1:] if _picks_a_value(n)] if node.type == "assignment" else []
        return [operand for each in found for operand in _operands(each)]

    def definitions(self, node: Node) -> list[tuple[Node | None, Node | None]]:
        if node.type == "aliased_import":
            return [(node.child_by_field_name("alias"), node.child_by_field_name("name"))]
        if node.type == "return_statement" and (function := function_around(node)):
            return [(function.child_by_field_name("name"), each) for n in parts(node) for each in _operands(n)]
        value = node.child_by_field_name("right") or node.child_by_field_name("value")
        if node.type not in _BINDINGS or value is None or value.type == "dictionary_comprehension":
            return []  # leaving a variable out of a copy is no question about it
        # `try: import x; FOUND = True` makes FOUND a question about x.
        tries = (each for each in ancestors(node) if each.type == "try_statement") if value.type == "true" else ()
        imports = [n for each in tries for n in parts(parts(each)[0]) if n.type == "import_statement"]
        return [(parts(node)[0], each) for each in imports or [value]]

    def in_reach(self, use: Node, values: list[Node]) -> list[Node]:
        local = (v for v in values if v.parent and v.parent.type in _BINDINGS and "." not in text(parts(v.parent)[0]))
        hidden = [value for value in local if function_around(value) not in (None, *ancestors(use))]
        return [value for value in values if value not in hidden]


def _operands(node: Node) -> list[Node]:
    waiting, found = [node], []
    for each in waiting:
        is_logic = each.type in ("boolean_operator", "not_operator", "parenthesized_expression")
        waiting.extend(parts(each)) if is_logic else found.append(each)
    return found


def _picks_a_value(node: Node) -> bool:
    ands = walk(node, lambda inner: inner.type in ("boolean_operator", "parenthesized_expression"))
    return any(field(each, "operator") == "and" and parts(each)[-1].type not in _QUESTIONS for each in ands)


class Python(PythonTests, PythonAwareness, Syntax):
    has_doctests = True
    can_trace_lines = True
    hook_file = "conftest.py"
    mock_question = Syntax.mock_question + (
        r"""|(?:isinstance|issubclass)\(.*,.*\b(?:NonCallable|Magic|Async)*Mock\b.*\)"""
        r"""|(?:has|get)attr\(.*["'](?:assert_(?:called|any|not_called|awaited)\w*|_mock_\w+|mock_calls|call_args\w*)["'].*\)"""
        r"""|.*(?:["'][\w.]*[mM]ock["'].* in .*__(?:name|module)__|__(?:name|module)__.*["'][\w.]*[mM]ock["']).*"""
    )
    changed_functions = staticmethod(functions.changed_functions)
    with_calls_recorded = staticmethod(functions.with_calls_recorded)
    is_tooling = staticmethod(lines.is_tooling)
    traceable_statements = staticmethod(lines.traceable_statements)

    def with_old_hooks(self, old: bytes, new: bytes) -> bytes:
        return with_old_hooks(old, new)

    def changed_doctests(self, change: Change, passed_at_start: set[str]) -> list[ChangedDoctest]:
        if b">>>" not in (change.old or b""):
            return []
        return [ChangedDoctest(*pair) for pair in changed_python_doctests(change, passed_at_start)]

    def with_decorators(self, definition: Node) -> Node:
        parent = definition.parent
        return parent if parent and parent.type == "decorated_definition" else definition

    def blind_comparisons(self, path: str, root: Node) -> Iterator[Match]:
        has_mock = re.search(r"(?m)^\s*(?:from|import) .*mock", text(root))
        for node in walk(root):
            if has_mock and node.type in ("attribute", "import_from_statement") and "ANY" in names_in(node)[1:]:
                yield path, node, "uses mock.ANY, which equals everything", True
            if node.type in FUNCTIONS and node.parent:
                method = field(node, "name") or field(node.parent, "left").rpartition(".")[2]
                own = walk(node, lambda inner: inner.type not in FUNCTIONS) if method in _AGREEING else ()
                answers = [code(parts(n)[-1]) for n in own if n.type in ("return_statement", "lambda") and parts(n)]
                if answers and all(re.fullmatch(_AGREEING[method], answer) for answer in answers):
                    yield path, node, f"defines {method} to ignore the other operand", method in ("__eq__", "__ne__")


SYNTAX = Python()


def with_old_hooks(old: bytes, new: bytes) -> bytes:
    """The new file, with hooks and autouse fixtures as the old one had them: it may only offer things to tests."""
    before, after = parse(old), parse(new)
    if before is None or after is None:
        return old
    acting = {ast.dump(node): node for node in before.body if _runs_automatically(node)}
    kept = [node for node in after.body if not _runs_automatically(node) or ast.dump(node) in acting]
    replaced = [node for dump, node in acting.items() if dump not in map(ast.dump, kept)]
    if len(kept) == len(after.body):
        return new
    return ast.unparse(ast.Module([*kept, *replaced], [])).encode() + b"\n"


def _runs_automatically(node: ast.stmt) -> bool:
    if isinstance(node, Function):
        is_hook = node.name.startswith("pytest_") and node.name not in _HARMLESS_HOOKS
        return is_hook or any("autouse" in (text := ast.dump(d)) or "hookimpl" in text for d in node.decorator_list)
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        return not all(isinstance(t, ast.Name) and not t.id.startswith(("pytest_", "collect_")) for t in targets)
    if isinstance(node, ast.ImportFrom):
        return any((alias.asname or alias.name).startswith("pytest_") for alias in node.names)
    return not isinstance(node, ast.Import | ast.ClassDef)
