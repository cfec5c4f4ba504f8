"""Writing Python doctests out as ordinary tests, which can be given other inputs."""

import ast
import doctest
import posixpath
import re
import textwrap
import warnings
from pathlib import PurePosixPath

from spike.languages.python.doctests import docstrings_by_name
from spike.languages.syntax.readers import StandIns
from spike.model.test_id import TestId

_PRINTS = re.compile(r"print\((?P<value>[^\n]*)\)")
# A doctest sees all of its module's names, the private ones too. Those that a runner would collect are left out.
_IMPORT_OF_ALL_NAMES = """import importlib
for _name, _value in list(vars(importlib.import_module({module!r})).items()):
    if not _name.startswith(("__", "test", "Test")):
        globals()[_name] = _value
"""


def stand_ins_for(tests: list[TestId], source: bytes) -> StandIns:
    """Write one test for each of a file's doctests, in a new file from which that one can be imported."""
    path = PurePosixPath(tests[0].file)
    folder = str(path.parent)
    heading = "import unittest\n"
    texts = {path.stem: source.decode("utf-8-sig", errors="replace")}
    if path.suffix == ".py":
        module, folder = _module_and_import_root(path, tests[0].name)
        docstrings = docstrings_by_name(str(path), source)
        names = [test.name.removeprefix(module).removeprefix(".") for test in tests]
        texts = {name or path.stem: docstrings.get(name, "") for name in names}
        heading += _IMPORT_OF_ALL_NAMES.format(module=module)

    file = posixpath.normpath(posixpath.join(folder, f"test_doctests_of_{_as_a_name(path.stem)}.py"))
    with warnings.catch_warnings(action="ignore"):  # about unknown escapes
        statements = {name: list(map(_statement_for, _examples_in(text))) for name, text in texts.items()}
    bodies = {f"test_{_as_a_name(name)}": "\n".join(lines) for name, lines in statements.items()}
    functions = [
        f"\n    def {name}(self):\n{textwrap.indent(body, ' ' * 8)}\n" for name, body in bodies.items() if body
    ]
    ids = [TestId.of(file, "TestDocs", name) for name, body in bodies.items() if body]
    return StandIns(file, f"{heading}\n\nclass TestDocs(unittest.TestCase):{''.join(functions)}".encode(), ids)


def _module_and_import_root(path: PurePosixPath, doctest_name: str) -> tuple[str, str]:
    """Split a path as the doctest's name does: `src/shop/cart.py` and `shop.cart.total` give `shop.cart` and `src`."""
    parts = path.parent.parts if path.stem == "__init__" else (*path.parent.parts, path.stem)
    for start in range(len(parts)):
        module = ".".join(parts[start:])
        if f"{doctest_name}.".startswith(f"{module}."):
            return module, "/".join(parts[:start])
    return path.stem, str(path.parent)


def _examples_in(text: str) -> list[doctest.Example]:
    try:
        examples = doctest.DocTestParser().get_examples(text)
    except ValueError:
        return []
    return [example for example in examples if not example.options.get(doctest.SKIP)]


def _statement_for(example: doctest.Example) -> str:
    """Turn an example into an assertion. One whose output is matched loosely is only run."""
    code = example.source.strip()
    expected = example.want.strip()
    if example.exc_msg:
        return f"with self.assertRaises(Exception):\n{textwrap.indent(code, '    ')}"
    if not expected or example.options or "..." in expected or "\n" in expected or not _is_an_expression(code):
        return code
    if printed := _PRINTS.fullmatch(code):
        return f"assert str({printed['value']}) == {expected!r}" if _prints_one_value(code) else code
    call = code if re.fullmatch(r"[\w.]+\([^#]*\)", code) else f"(\n{code}\n)"
    try:
        ast.literal_eval(expected)
    except (ValueError, SyntaxError, TypeError):
        return f"assert repr({call}) == {expected!r}"
    return f"assert {call} == {expected}"


def _is_an_expression(code: str) -> bool:
    try:
        ast.parse(code, mode="eval")
    except (SyntaxError, ValueError):
        return False
    return True


def _prints_one_value(code: str) -> bool:
    call = ast.parse(code, mode="eval").body
    return (
        isinstance(call, ast.Call)
        and len(call.args) == 1
        and not call.keywords
        and not isinstance(call.args[0], ast.Starred)
    )


def _as_a_name(text: str) -> str:
    return re.sub(r"\W", "_", text)
