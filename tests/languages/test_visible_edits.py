"""An edit is `no-code` only where the program cannot see it. Where it can, the kill says how."""

import warnings
from dataclasses import replace

import pytest
from memory_trees import Trees
from plain_facts import SHIPPING, TASK, altered
from stories import reviewed
from support import row

from spike.checks.kind.files import files_by_kind, visible_edits
from spike.evidence.bundle.sources import read_changes, submission_of
from spike.judge.table import RULES_VERSION

CURRENT = replace(TASK, base="base", rules_version=RULES_VERSION)


def judged(files, path, *replacements):
    """Edit one file by pairs of texts. Gives the reason for which that is code, or else its kind."""
    text = files[path]
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    return judged_as_a_whole(files, files | {path: text})


def judged_as_a_whole(before, after):
    submission = submission_of(
        CURRENT, "", "change", *read_changes(Trees(before, after), CURRENT, "change"), records=()
    )
    facts = altered(SHIPPING, task=CURRENT, changes=submission.changes)
    return "; ".join(change.why_visible for change in visible_edits(facts)) or next(iter(files_by_kind(facts)))


def cases(*rows):
    return pytest.mark.parametrize(("expected", "edit"), [(first, rest) for first, *rest in rows])


QUIET = "no-code"
CODE = "refactor"
CHECKING = "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    "
LATER = "from __future__ import annotations\n"
HOTEL = {
    "inn/__init__.py": "from .rooms import Room\n",
    "inn/bus.py": "HOOKS = []\ndef hook(f):\n    HOOKS.append(f)\n    return f\ndef plain(f):\n    return f\n",
    "inn/mail.py": "from inn.bus import hook\nclass Letter: ...\n@hook\ndef send(): ...\n",
    "inn/sms.py": "from . import bus\nbus.HOOKS.append(print)\n",
    "inn/relay.py": "import inn.mail\n",
    "inn/kinds.py": "from .bus import plain\nSIZES = {}\nSIZES['a'] = 1\n@plain\ndef size(): ...\nclass Kind: ...\n",
    "inn/rooms.py": "class Room: ...\n",
    "inn/loop.py": "from inn.main import run\nclass Loop: ...\n",
}
RUN = "def run(a):\n    return a\n"
LOADS_LATE = "def run(a):\n    from . import sms\n    b = a\n    return b\n"


def in_main(source, *replacements, **others):
    files = HOTEL | {"inn/main.py": source} | {f"inn/{name}.py": text for name, text in others.items()}
    return judged(files, "inn/main.py", *replacements)


@cases(
    ("inn/mail.py:4 does something", "import inn.mail\n", "import inn.mail", ""),
    ("inn/sms.py:2 does something", "def ready():\n    from . import sms\n", "from . import sms", "pass"),
    ("inn/sms.py:2 does something", LOADS_LATE, "from . import sms\n    b = a\n    return b", "return a"),
    (
        "inn/sms.py:2 does something",
        LOADS_LATE,
        "sms\n    b = a\n    return b",
        "sms_codes\n    return sms_codes.of(a)",
    ),
    (
        "inn/sms.py:2 does something",
        LOADS_LATE.replace("from", "if a:\n        from"),
        "if a:\n        from . import sms\n    b = a\n    return b",
        "return a",
    ),
    (CODE, LOADS_LATE.replace("sms", "kinds"), "from . import kinds\n    b = a\n    return b", "return a"),
    (CODE, LOADS_LATE.replace("= a", "= sms.a"), "from . import sms\n    b = sms.a\n    return b", "return a"),
    ("inn/mail.py:4 does something", "from inn import relay\n", "from inn import relay", ""),
    ("`avif_plugin` may do something", "import avif_plugin\n", "import avif_plugin", ""),
    ("may do something", "from plots import Axes3D  # noqa: F401\n", "from plots import Axes3D", ""),
    ("`readline` may do something", "import readline\n", "import readline", ""),
    ("without using it", RUN, "def", "import inn.sms\ndef"),
    ("is now imported before", "import inn.sms\nimport inn.mail\n", "sms", "X", "mail", "sms", "X", "mail"),
    (
        "moves past a statement",
        "import sys\nsys.path.pop()\nimport lib\nlib.go()\n",
        "import lib\n",
        "",
        "sys\n",
        "sys, lib\n",
    ),
    ("uses `Kind` at run time", "from .kinds import Kind\ndef f():\n    return Kind()\n", "from", CHECKING + "from"),
    ("uses `Kind` at run time", "from .kinds import Kind\ndef f(a: Kind): ...\n", "from", CHECKING + "from"),
    (
        "uses `os` at run time",
        "import os\ndef f():\n    pass\ndef g():\n    os.sync()\n",
        "import os",
        "",
        "pass",
        "import os",
    ),
    ("a `try` attempts", "try:\n    import fast\n    A = 1\nexcept ImportError:\n    A = 0\n", "import fast", "pass"),
    ("no longer offers `Kind`", "from .kinds import Kind\n__all__ = ['Kind']\n", "from .kinds import Kind", ""),
    ("imports from this file in turn", RUN, "def run(a", "from .loop import Loop\ndef run(a: Loop"),
    ("does not define it", RUN, "def run(a", "from .kinds import Sort\ndef run(a: Sort"),
    ("nothing shows that this is installed", RUN, "def run(a", "from arrays import Grid\ndef run(a: Grid"),
    (CODE, "from fast import cast\nA = cast(int, 1)\n", "int", "str"),
    (CODE, "try:\n    import a as j\nexcept E:\n    import b as j\nj.f()\n", "a as", "X", "b as", "a as", "X", "b as"),
    (
        QUIET,
        "import os, requests\nimport inn.kinds\nfrom lib import Thing\n",
        "import os, requests\nimport inn.kinds\nfrom lib import Thing",
        "",
    ),
    (QUIET, "import inn.relay\nimport inn.mail\n", "import inn.mail\n", ""),
    (QUIET, RUN, "def", "import os\ndef"),
    (
        QUIET,
        "from .rooms import Room\nimport lib, os\nRoom(lib, os)\n",
        "import lib, os\n",
        "",
        "from",
        "import os\nimport lib\nfrom",
    ),
    (QUIET, LATER + "from .kinds import Kind\ndef f(a: Kind): ...\n", "from .", CHECKING + "from ."),
    (QUIET, "from .kinds import Kind\ndef f(a: Kind): ...\n", "from", CHECKING + "from", "a: Kind", "a: 'Kind'"),
    (QUIET, "from typing import Mapping\nisinstance(1, Mapping)\n", "typing", "collections.abc"),
    (QUIET, "__all__ = ['b', 'a']\na = b = 1\n", "'b', 'a'", "'a', 'b'"),
)
def test_python_imports(expected, edit):
    assert expected in in_main(*edit)


def test_a_name_that_another_module_takes_from_this_one_is_not_unused():
    edit = ("from .kinds import Kind\n", "from .kinds import Kind", "")
    assert in_main(*edit) == QUIET
    assert "inn/other.py takes `Kind`" in in_main(*edit, other="from .main import Kind\n")
    assert "inn/other.py takes `Kind`" in in_main(*edit, other="from inn import main\nmain.Kind()\n")
    assert "no longer offers `Room`" in judged(HOTEL, "inn/__init__.py", "from .rooms import Room", "")


def test_an_import_for_types_may_leave_a_module_that_acts_only_if_another_loads_it():
    edit = (LATER + "from .mail import Letter\ndef f(a: Letter): ...\n", "from .", CHECKING + "from .")
    assert in_main(*edit) == QUIET
    assert "inn/mail.py:4 does something" in in_main(*edit, relay="")


def test_a_name_may_leave_the_package_together_with_its_definition():
    before = {"inn/__init__.py": "from .a import _f, g\n", "inn/a.py": "def _f(): ...\ndef g(): ...\n"}
    assert judged_as_a_whole(before, {"inn/__init__.py": "from .a import g\n", "inn/a.py": "def g(): ...\n"}) == CODE


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        ("inn/api.py", "import typing\n__all__ = ['Has']\nclass Has(typing.Protocol):\n    a: int\n", QUIET),
        ("api.ts", "import type { B } from './b';\nexport interface A extends B {}\n", QUIET),
        ("api.go", "// Package a is for inns.\npackage a\n\ntype I interface{ F() }\n", QUIET),
        ("inn/api.py", "import inn.sms\n", "without using it"),
        ("api.js", "import 'shim';\n", "now imports `shim`"),
        ("inn/api.py", "RATE = 1\n", CODE),
    ],
)
def test_a_new_file_is_no_code_if_it_holds_only_types(path, source, expected):
    assert expected in judged_as_a_whole(HOTEL, HOTEL | {path: source})


@pytest.mark.parametrize(
    ("plug_in", "acts"),
    [
        ("from .base import Base\nclass Card(Base): ...\n", True),
        ("from .base import Entry\nCARD = Entry()\n", True),
        ("from . import bus\nhooks = bus.HOOKS\nhooks.append(1)\n", True),
        ("import mimetypes\nmimetypes.add_type('a', 'b')\n", True),
        ("import logging\nlog = logging.getLogger()\nif __name__ == '__main__':\n    print(1)\n", False),
    ],
)
def test_what_a_module_does_as_it_is_loaded(plug_in, acts):
    base = "ALL = []\nclass Base:\n def __init_subclass__(cls): ...\n"
    base += "class Entry:\n def __init__(self): ALL.append(self)\n"
    found = in_main("from . import card\n", "from . import card", "", card=plug_in, base=base)
    assert "inn/card.py:" in found if acts else found == QUIET


def test_a_submodule_that_is_used_must_stay_imported():
    source = "import xml.dom\nimport xml.sax\nxml.sax.parse(xml.dom.Node)\n"
    assert "uses `xml.sax` at run time" in in_main(source, "import xml.sax\n", "")


def test_a_relative_import_may_be_spelt_out():
    assert in_main("from .kinds import Kind\nKind()\n", "from .", "from inn.") == QUIET


def test_a_version_within_a_template_is_code():
    assert "changes a string" in in_main('TEMPLATE = """\nversion = "1.0.0"\n"""\n', "1.0", "2.0")


def test_a_package_that_imports_for_an_effect_may_not_deny_it():
    files = {"package.json": "{}", "a.js": "import './shim.js';\n"}
    assert "changes `sideEffects`" in judged(files, "package.json", "{", '{"sideEffects": false')


def test_a_hole_in_an_array_is_code():
    assert judged({"a.js": "const [a] = f();\n"}, "a.js", "[a", "[, a") == CODE


def test_an_import_may_move_into_the_branch_that_uses_it():
    source = "import os\ndef f(a):\n    if a:\n        pass\n        os.sync()\n"
    assert in_main(source, "import os", "", "pass", "import os") == QUIET
    assert in_main(source + "    os.sync()\n", "import os", "", "pass", "import os") == CODE


STAY = "from dataclasses import dataclass\n@dataclass\nclass Stay:\n    nights: int\n    guest: str\n"
MODEL = "import pydantic\nclass Stay(pydantic.BaseModel):\n    nights: int\n    def total(self): ...\n"
RETYPED = (": int", ": float")
TYPING = "import typing as t\n"


@cases(
    ("`pydantic.BaseModel` may read", MODEL, *RETYPED),
    (
        "`pydantic.BaseModel` may read",
        MODEL.replace("class", "Count = int\nclass").replace(": int", ": Count"),
        "= int",
        "= str",
    ),
    ("`pydantic.BaseModel` may read", STAY + MODEL.replace("Stay", "Bill").replace("int", "list[Stay]"), *RETYPED),
    (
        "not defined at run time",
        LATER + "from datetime import date\n" + MODEL.replace("int", "date"),
        "from d",
        CHECKING + "from d",
    ),
    ("`orm.Model` may read", "import orm\nclass A(orm.Model):\n    a: int = 1\n", *RETYPED),
    (
        "`fastapi.FastAPI.get` may read",
        "import fastapi\napp = fastapi.FastAPI()\n@app.get('/')\ndef f(a: int): ...\n",
        *RETYPED,
    ),
    ("`typer.run` may read", "import typer\ndef f(a: int): ...\ntyper.run(f)\n", *RETYPED),
    (
        "singledispatch",
        "from functools import singledispatch\n@singledispatch\ndef f(a): ...\n@f.register\ndef _(a: int): ...\n",
        *RETYPED,
    ),
    ("`check` may read", "def g(check):\n    @check\n    def f(a: int): ...\n", *RETYPED),
    ("inn/main.py:3 may read", TYPING + "def f(a: int): ...\nH = t.get_type_hints(f)\n", *RETYPED),
    ("which fields `Stay` has", STAY, ": int", ": 'ClassVar[int]'"),
    ("which fields `Stay` has", STAY, "    nights: int\n", "", "str\n", "str\n    nights: int\n"),
    ("which fields `A` has", TYPING + "class A(t.NamedTuple):\n    a: int\n", "int\n", "int\n    b: int\n"),
    ("uses `Money` at run time", RUN, "(a)", "(a: Money)"),
    ("uses `A` at run time", "class A:\n    def f(self): ...\n", "self)", "self) -> A"),
    ("uses `A` at run time", LATER + "def f(a: A): ...\nclass A: ...\n", LATER, ""),
    ("joins a string", RUN, "(a)", "(a: 'A' | None)"),
    ("holds a call", RUN, "(a)", "(a: print())"),
    ("the type `N`, which line 2 uses", "N = int | float\nisinstance(1, N)\n", " | float", " | str"),
    (CODE, TYPING + RUN, "return a\n", "return a\n@t.overload\ndef run(a: int): ...\n"),
    (QUIET, STAY, *RETYPED),
    (QUIET, MODEL, "(self)", "(self) -> int"),
    (QUIET, TYPING + MODEL.replace("int", "t.Optional[t.List[int]]"), "t.Optional[t.List[int]]", "list[int] | None"),
    (
        QUIET,
        "import flask, functools\napp = flask.Flask('a')\n@app.get('/')\n@functools.cache\ndef f(a: int): ...\n",
        *RETYPED,
    ),
    (QUIET, "from .bus import plain\n@plain\ndef f(a: int): ...\n", *RETYPED),
    (QUIET, "class A(Exception):\n    pass\n", "pass", "code: int"),
    (
        QUIET,
        RUN,
        "def run(a",
        TYPING + "class Has(t.Protocol):\n    a: int\n    def f(self) -> int: ...\ndef run(a: Has",
    ),
    (
        QUIET,
        RUN,
        "def",
        TYPING + "@t.overload\ndef run(a: int) -> int: ...\n@t.overload\ndef run(a: str) -> str: ...\ndef",
    ),
    (QUIET, "class A:\n    pass\n", "class A", TYPING + "T = t.TypeVar('T')\n@t.final\nclass A(t.Generic[T])"),
    (
        QUIET,
        RUN,
        "def run(a",
        TYPING + "Row = dict[str, t.Any]\nRows: t.TypeAlias = 'list[Row]'\ntype N = int\ndef run(a: Rows",
    ),
    (QUIET, RUN, "def run(a", "def run[T](a: T"),
    (QUIET, RUN, "def", TYPING + "def", "return a", "return t.cast('Later', a)  # type: ignore"),
    (
        QUIET,
        RUN,
        "def",
        "import sys\nif sys.version_info >= (3, 11):\n from typing import Self\n"
        "else:\n from typing_extensions import Self\ndef",
    ),
)
def test_python_types(expected, edit):
    assert expected in in_main(*edit)


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (
            "import dataclasses\ndef load(cls):\n    return [f.type for f in dataclasses.fields(cls)]\n",
            "other.py:3 may read",
        ),
        ("from .main import Stay\nA = Stay.__annotations__\n", "other.py:2 may read"),
        ("import cattrs\n", "`cattrs` may read"),
        ("import dataclasses\ndef names(cls):\n    return [f.name for f in dataclasses.fields(cls)]\n", QUIET),
        ("from .rooms import Room\nA = Room.__annotations__\n", QUIET),
    ],
)
def test_a_field_may_be_read_in_another_module(other, expected):
    assert expected in in_main(STAY, *RETYPED, other=other)


@cases(
    ("inn/main.py:3 reads", '"""Usage: inn [-a]"""\nimport docopt\ndocopt.docopt(__doc__)\n', "-a", "-b"),
    ("PLY reads", 'import ply.lex\ndef t_NUMBER(t):\n    r"[0-9]"\n', "0-9", "1-9"),
    ("`#!/bin/python2`", "#!/bin/python3\nprint(1)\n", "python3", "python2"),
    ("# /// script", "# /// script\n# dependencies = ['a']\n# ///\n", "'a'", "'b'"),
    (QUIET, '"""An inn."""\nimport argparse\nargparse.ArgumentParser(description=__doc__)\n', "inn", "hotel"),
    (QUIET, "#!/bin/python3\n# coding: utf-8\n" + RUN, "#!/bin/python3\n# coding: utf-8\n", ""),
)
def test_python_docstrings_and_comments(expected, edit):
    assert expected in in_main(*edit)


@pytest.mark.parametrize(
    ("declaration", "use", "is_seen"),
    [
        ('VERSION = "v1"', 'URL = f"https://a/{VERSION}/b"', True),
        ('VERSION = "1"', 'send({"version": VERSION})', True),
        ('__version__ = "1.0.0"', "def cache_key(a):\n    return a + __version__", True),
        ('__version__ = "1.0.0"', "if saved != __version__:\n    reset()", True),
        ('VERSION = "1"', "print(VERSION)", False),
        ('VERSION = "1"', "def main(argv):\n    if '--version' in argv:\n        return VERSION", False),
        ('__version__ = "1.0.0"', '__all__ = ["__version__"]', False),
        ('__version__ = "1.0.0"', 'parser.add_argument(\n"-V", action="version", version=__version__)', False),
        ('__version__ = "1.0.0"', 'HEADERS = {"User-Agent": f"inn/{__version__}"}', False),
        ('__version__ = "1.0.0"', 'version_info = tuple(__version__.split("."))', False),
        ('__version__ = "1.0.0"', "import numpy\nif numpy.__version__ < NEEDED:\n    stop()", False),
    ],
)
def test_a_version_is_code_where_the_program_computes_with_it(declaration, use, is_seen):
    user = f"from .main import {declaration.split()[0]}\n{use}\n"
    found = in_main(declaration + "\n", "1", "2", other=user)
    assert "which inn/other.py:" in found if is_seen else found == QUIET


@pytest.mark.parametrize(
    ("path", "source", "use"),
    [
        ("a.js", 'const VERSION = "1.0.0";\n', ("fetch(`/api/${VERSION}`);", "module.exports = { VERSION };")),
        (
            "a.go",
            'package a\nconst Version = "1.0.0"\n',
            ('var u = "/api/" + Version', "func f() { fmt.Println(Version) }"),
        ),
        (
            "a.rs",
            'const VERSION: &str = "1.0.0";\n',
            ('fn f() { get(format!("/{VERSION}")) }', 'fn f() { println!("{VERSION}") }'),
        ),
    ],
)
def test_a_version_in_other_languages(path, source, use):
    computing, showing = use
    assert "computes with" in judged({path: source + computing}, path, "1.0", "2.0")
    assert judged({path: source + showing}, path, "1.0", "2.0") == QUIET


WEB = {
    "shim.js": "Array.prototype.last = function () {};\n",
    "sums.js": "exports.add = (a, b) => a + b;\n",
    "kinds.ts": "export class Kind {}\nexport interface Shape {}\n",
}
SERVICE = "import { Kind } from './kinds';\n@Injectable()\nexport class A {\n  constructor(private k: Kind) {}\n}\n"
GO = 'package a\n\nimport (\n\t"os"\n\t"fmt"\n\t_ "image/png"\n)\n\n//go:embed a.txt\nvar a string\nvar b string\n'
RUST = "use b::{Y, X};\nuse a::Z;\npub use c::W;\nmod c;\nmod b;\nfn f(_: X, _: Y) {}\n"


@cases(
    ("removes `'use strict'`", "a.js", "'use strict';\nf();\n", "'use strict';", ""),
    ("adds `'use strict'`", "a.js", "function f() {\n  g();\n}\n", "g()", '"use strict"; g()'),
    ("removes `'use client'`", "a.tsx", "'use client';\nexport const a = 1;\n", "'use client';", ""),
    ("#!/usr/bin/env node", "a.js", "#!/usr/bin/env node\nf();\n", "#!/usr/bin/env node", ""),
    ("adds `@__PURE__`", "a.js", "f();\n", "f", "/* @__PURE__ */ f"),
    (QUIET, "a.js", "f();\n", "f", "// const a = /* @__PURE__ */ g();\nf"),
    ("@jsx h", "a.jsx", "/** @jsx h */\nf(<b />);\n", "@jsx h", "Bold."),
    ("shim.js:1 does something", "a.js", "import './shim.js';\nf();\n", "import './shim.js';", ""),
    ("shim.js:1 does something", "a.js", "require('./shim');\nf();\n", "require('./shim');", ""),
    ("now imports `core-js`", "a.js", "f();\n", "f", "import 'core-js';\nf"),
    (
        "is now imported before",
        "a.js",
        "import './shim.js';\nimport b from 'b';\nb();\n",
        "import './shim.js';",
        "",
        "b()",
        "import './shim.js';b()",
    ),
    (
        "no longer exports `Kind`",
        "a.ts",
        "export { Kind } from './kinds';\nf();\n",
        "export { Kind } from './kinds';",
        "",
    ),
    ("only as a type", "a.ts", "export { Kind } from './kinds';\n", "export", "export type"),
    ("uses `Kind` at run time", "a.ts", "import { Kind } from './kinds';\nnew Kind();\n", "import", "import type"),
    ("uses `Kind` at run time", "a.ts", SERVICE, "import", "import type"),
    ("the type of `k`", "a.ts", SERVICE, "k: Kind", "k: Kind[]"),
    ("keeps `k` as a property", "a.ts", SERVICE, "private ", ""),
    (CODE, "a.ts", "enum A { B, C }\n", "B, C", "C, B"),
    (QUIET, "a.js", "'use strict';\nexport const a = 1;\n", "'use strict';", ""),
    (
        QUIET,
        "a.js",
        "const { add } = require('./sums');\nconst fs = require('fs');\nf();\n",
        "const { add } = require('./sums');\nconst fs = require('fs');",
        "",
    ),
    (
        QUIET,
        "a.js",
        "import { c, b } from 'b';\nimport a from 'a';\na(b, c);\n",
        "import a from 'a';",
        "",
        "import { c, b }",
        "import a from 'a';import { b, c }",
    ),
    (QUIET, "a.ts", "import { Kind } from './kinds';\nlet a: Kind;\n", "import", "import type"),
    (QUIET, "a.ts", "export { Shape } from './kinds';\n", "export", "export type"),
    (QUIET, "a.ts", SERVICE, "private", "private readonly"),
    (
        QUIET,
        "a.ts",
        "export class A { b = 1; f(c) {} }\n",
        "A {",
        "A implements I { declare d: D; private readonly",
        "f(c)",
        "f(c: C): void; f(this: A, c?: C)",
    ),
    (
        QUIET,
        "a.ts",
        "function f(a) {}\n",
        "function",
        "interface I {}\ndeclare const b: 1;\nfunction f(a: I): void;\nfunction",
    ),
    ('no longer imports "image/png"', "a.go", GO, '_ "image/png"', ""),
    ("//go:embed a.txt", "a.go", GO, "//go:embed a.txt\n", "", "var b", "//go:embed a.txt\nvar b"),
    ("+build linux", "a.go", GO, "package", "// +build linux\n\npackage"),
    ("compiled as C", "a.go", 'package a\n\n// #define N 1\nimport "C"\n', "N 1", "N 2"),
    (
        QUIET,
        "a.go",
        GO,
        '"os"\n\t"fmt"',
        '"fmt"\n\n\t"os"',
        "var b",
        "//go:generate x\ntype I interface{ F() }\nvar _ I = (*T)(nil)\nvar b",
    ),
    ("no longer exports `W`", "a.rs", RUST, "pub use c::W;", ""),
    ("makes code", "a.rs", "use displaydoc::Display;\nenum E {\n    /// Full.\n    A,\n}\n", "Full", "Empty"),
    (CODE, "a.rs", RUST, "use b", "use d"),
    (CODE, "a.rs", RUST, "mod b;", ""),
    (
        QUIET,
        "a.rs",
        RUST,
        "use b::{Y, X};\nuse a::Z;",
        "use b::X;\nuse b::Y;",
        "mod c;\nmod b;",
        "mod b;\nmod c;\n#[allow(unused)]",
    ),
)
def test_other_languages(expected, edit):
    path, source, *replacements = edit
    assert expected in judged(WEB | {path: source}, path, *replacements)


@pytest.mark.parametrize(
    ("path", "loader", "source", "is_loaded"),
    [
        ("docs/ask.md", "inn/a.py", 'A = (Path(__file__).parents[1] / "docs" / "ask.md").read_text()', True),
        ("inn/mails/hi.md", "inn/a.py", 'open(f"inn/mails/{name}.md", "r")', True),
        ("ask.md", "a.py", 'NAME = "ask.md"\nopen(NAME)', True),
        ("docs/pages/a.html", "a.py", 'FileSystemLoader("docs/pages")', True),
        ("docs/a.md", "a.go", "//go:embed docs/*.md", True),
        ("README.md", "src/a.rs", 'const HELP: &str = include_str!("../README.md");', True),
        ("docs/a.md", "src/a.js", 'import text from "../docs/a.md?raw";', True),
        ("examples/a.js", "src/b.js", 'require(path.join(__dirname, "..", "examples", name));', True),
        ("demo/models.py", "inn/settings.py", 'INSTALLED_APPS = [\n    "demo",\n]', True),
        ("demo/a.py", "inn/b.py", "pkgutil.iter_modules(demo.__path__)", True),
        ("examples/a.py", "pyproject.toml", '[project.scripts]\ninn = "examples.a"', True),
        ("examples/a.js", "package.json", '{"bin": {"inn": "examples/a.js"}}', True),
        ("README.md", "src/lib.rs", '#![doc = include_str!("../README.md")]', False),
        ("README.md", "setup.py", 'open(Path(__file__).parent / "README.md")', False),
        ("README.md", "inn/a.py", 'open(project / "README.md")', False),
        ("docs/a.md", "scripts/a.py", 'open("docs/a.md")', False),
        ("docs/a.md", "inn/a.py", '# open("docs/a.md")\nopen(path)\nAPI(docs_url="/docs")\nfolder.glob("*.md")', False),
    ],
)
def test_a_file_that_is_loaded_by_a_string_is_code(path, loader, source, is_loaded):
    assert (judged({path: "a(1)", loader: source}, path, "1", "2") != QUIET) == is_loaded


DOUBLE = "def double(n):\n    return n + n\n"
REWRITTEN = ("n + n", "2 * n")
SENDS = "from .mail import send\ndef greet():\n    return send()\n"
ROUTE = "import fastapi\napp = fastapi.FastAPI()\n@app.get('/')\ndef f(a: int):\n    return a\n"


@cases(
    ("inn/sms.py:2 does something", "import inn.sms\n", "import inn.sms\n", ""),
    ("inn/sms.py:2 does something", "from . import bus, sms\nbus.plain(1)\n", ", sms", ""),
    ("inn/sms.py:2", "from . import sms\nA = 1\n", "import sms", "import bus", "= 1", "= bus.plain(1)"),
    ("inn/sms.py:2", "from . import (\n sms,\n bus,\n)\nA = bus.A\n", " sms,\n bus", " rooms", "bus.A", "rooms.A"),
    ("without using it", RUN, "def", "import inn.sms\ndef"),
    ("uses `Kind` at run time", "from .kinds import Kind\ndef f():\n    return Kind()\n", "from", CHECKING + "from"),
    ("the type of `nights`", MODEL, *RETYPED),
    ("the type of `nights`", MODEL, *RETYPED, "...", "return 1"),
    ("the type of `a`", ROUTE, *RETYPED),
    ("which fields `Stay` has", STAY, "    nights: int\n", "", "str\n", "str\n    nights: int\n"),
    ("computes with", 'VERSION = "v1"\nURL = "/api/" + VERSION\n', "v1", "v2"),
    ("`#!/bin/python2`", "#!/bin/python3\nprint(1)\n", "python3", "python2"),
    (CODE, SENDS, "from .mail import send\n", "", "send()", "None"),
    (CODE, SENDS, "from .mail import send", "def send(): ..."),
    (CODE, SENDS, "from .mail import send", "from . import mail", "send()", "mail.send()"),
    (CODE, "import requests\nA = requests.get()\n", "requests", "httpx", "requests", "httpx"),
    (CODE, RUN, "def", "from . import sms\ndef", "return a", "return sms.bus"),
    (CODE, "import lib\nA = lib.Letter()\n", "import lib", "from .mail import Letter", "lib.", ""),
    (CODE, ROUTE, *RETYPED, "return a", "return +a"),
    (CODE, MODEL, "int\n", "int\n    price: float = 0\n"),
    (CODE, MODEL + "class Old: ...\n", ": int", ": 'New'", "Old", "New"),
    (CODE, STAY, *RETYPED),
    (CODE, '__version__ = "1.0.0"\nprint(__version__)\n', "1.0", "1.1"),
    (CODE, 'URL = "/api/v1"\n', 'URL = "/api/v1"', 'VERSION = "v1"\nURL = "/api/" + VERSION'),
)
def test_an_edit_is_seen_though_the_code_of_its_file_changes_too(expected, edit):
    source, *replacements = edit
    assert expected in in_main(source + DOUBLE, *replacements, *REWRITTEN, relay="")


@pytest.mark.parametrize(("start", "line_end"), [("", "\r\n"), ("\ufeff", "\n")])
def test_a_bom_or_crlf_hides_no_edit_beside_changed_code(start, line_end):
    source = start + ("import inn.sms\nimport os\n" + DOUBLE).replace("\n", line_end)
    assert "inn/sms.py:2 does something" in in_main(source, "import inn.sms" + line_end, "", *REWRITTEN)


@cases(
    ("removes `'use strict'`", "a.js", "'use strict';\nf(n + n);\n", "'use strict';\n", ""),
    ("removes `'use strict'`", "a.js", "function g() {\n  'use strict';\n}\nf(n + n);\n", "'use strict';", ""),
    ("shim.js:1 does something", "a.js", "require('./shim');\nf(n + n);\n", "require('./shim');\n", ""),
    ("the type of `k`", "a.ts", SERVICE + "f(n + n);\n", "k: Kind", "k: Kind[]"),
    ('imports "image/png"', "a.go", GO + "var c = n + n\n", '_ "image/png"', '"math"', "c =", "c = math.Pi *"),
    ("//go:embed a.txt", "a.go", GO + "var c = n + n\n", "//go:embed a.txt\n", ""),
    ("no longer exports `W`", "a.rs", RUST + "const C: u8 = n + n;\n", "pub use c::W;\n", ""),
    (CODE, "a.js", "const s = require('./shim');\nf(s, n + n);\n", "const s = require('./shim');\n", "", "s, ", ""),
    (CODE, "a.js", "function g() {\n  'use strict';\n}\nf(n + n);\n", "function g", "function e() {}\nfunction g"),
    (CODE, "a.go", GO + "var c = n + n\n", "var b", "//go:embed d.txt\nvar d string\nvar b"),
)
def test_an_edit_beside_changed_code_in_other_languages(expected, edit):
    path, source, *replacements = edit
    assert expected in judged(WEB | {path: source}, path, *replacements, *REWRITTEN)


def test_an_import_that_registers_may_not_leave_with_an_unused_function():
    source = "import inn.sms\ndef _unused(): ...\n"
    assert "inn/sms.py:2 does something" in in_main(source + RUN, source, "")


@pytest.mark.parametrize(
    ("path", "reading", "name"),
    [
        ("inn/a.py", 'RELEASE = (Path(__file__).parent / "VERSION").read_text().strip()', "RELEASE"),
        ("inn/a.py", 'with open("inn/VERSION") as file:\n    __version__ = file.read()', "__version__"),
        ("inn/a.py", 'FILE = Path(__file__).with_name("VERSION")\n\n\n\nV = FILE.read_text()', "V"),
        ("inn/a.py", 'def current():\n    return open("inn/VERSION").read()', "current()"),
        ("inn/a.js", 'const V = fs.readFileSync(path.join(__dirname, "VERSION"), "utf8");', "V"),
    ],
)
def test_a_version_file_is_code_where_the_program_computes_with_it(path, reading, name):
    def bumped(use):
        return judged({"inn/VERSION": "1.0.0\n", path: f"{reading}\n{use}\n"}, "inn/VERSION", "1.0", "1.1")

    assert "computes with" in bumped(f'get("https://inn.test/" + {name})')
    assert bumped(f"print({name})") == bumped("") == QUIET


PYPROJECT = """[project]
name = "inn"
classifiers = []
[project.scripts]
inn = "inn.main:run"
[tool.setuptools]
packages = ["inn", "inn.web"]
package-data = { inn = ["*.html"] }
"""
SETUP_CFG = "[options.entry_points]\nconsole_scripts =\n    inn = inn.main:run\n"
SETUP_PY = "setup(packages=find_packages(), entry_points={'console_scripts': ['inn=inn.main:run']})\n"
PACKAGE = """{"name": "inn", "files": ["lib"], "bin": "lib/a.js", "scripts": {"start": "node lib/a.js", "lint": "x"},
"exports": {".": "./lib/a.js", "./b": {"require": "./lib/b.js"}}}"""
BUILT = '{"name": "inn", "main": "dist/a.js"}'
CARGO = '[package]\nname = "inn"\nauthors = []\n[[bin]]\nname = "book"\npath = "src/book.rs"\n'
SOURCES = dict.fromkeys(
    ["inn/__init__.py", "inn/web/__init__.py", "inn/a.html", "lib/a.js", "lib/b.js", "lib/c.js"], ""
)
SOURCES |= {"inn/main.py": RUN + "start = run\n", "src/book.rs": ""}


@cases(
    ("`inn.main:go`, which is not there", "pyproject.toml", PYPROJECT, ":run", ":go"),
    ("`inn.cli:run`, which is not there", "setup.cfg", SETUP_CFG, "main", "cli"),
    ("`inn.cli:run`, which is not there", "setup.py", SETUP_PY, "main", "cli"),
    ("no longer get the command `inn`", "pyproject.toml", PYPROJECT, "\ninn =", "\nhotel ="),
    ("no longer hold inn/web/__init__.py", "pyproject.toml", PYPROJECT, ', "inn.web"', ""),
    ("no longer hold inn/web/__init__.py", "setup.py", SETUP_PY, "packages()", "packages(exclude=['*.web'])"),
    ("no longer hold inn/a.html", "pyproject.toml", PYPROJECT, "*.html", "*.htm"),
    ("`inn/api`, which is not there", "pyproject.toml", PYPROJECT, '"inn.web"', '"inn.web", "inn.api"'),
    ("no longer well formed", "package.json", BUILT, '"inn",', '"inn"'),
    ("`./lib/d.js`, which is not there", "package.json", PACKAGE, "b.js", "d.js"),
    ("the script `start` leads to", "package.json", PACKAGE, "node lib/a", "node lib/d"),
    ("no longer get the export `./b`", "package.json", PACKAGE, '"./b"', '"./c"'),
    ("for `require`", "package.json", PACKAGE, "require", "import"),
    ("changes `type`", "package.json", PACKAGE, '"files"', '"type": "module", "files"'),
    ("no longer hold lib/c.js", "package.json", PACKAGE, '["lib"]', '["lib/a.js"]'),
    ("`dist/z.js`, which is not there", "package.json", BUILT, "a.js", "z.js"),
    ("`src/gone.rs`, which is not there", "Cargo.toml", CARGO, "book.rs", "gone.rs"),
    ("profile.release.panic", "Cargo.toml", CARGO, "[[bin", '[profile.release]\npanic = "abort"\n[[bin'),
    (QUIET, "pyproject.toml", PYPROJECT, ":run", ":start", "[]", '["Typed"]', "[tool", "[tool.ruff]\n[tool"),
    (QUIET, "pyproject.toml", PYPROJECT, '["inn", "inn.web"]', '{ find = { include = ["inn*"] } }'),
    (QUIET, "package.json", PACKAGE, "b.js", "c.js", '"lint": "x"', '"format": "y"'),
    (QUIET, "package.json", PACKAGE, "require", "default", '"files"', '"sideEffects": false, "files"'),
    (QUIET, "package.json", BUILT, "a.js", "b.cjs"),
    (QUIET, "Cargo.toml", CARGO, "[]", '["Ada"]'),
)
def test_manifests(expected, edit):
    path, source, *replacements = edit
    assert expected in judged(SOURCES | {path: source}, path, *replacements)


def test_an_entry_point_may_move_to_another_manifest():
    moved = judged_as_a_whole(SOURCES | {"setup.cfg": SETUP_CFG}, SOURCES | {"pyproject.toml": PYPROJECT})
    assert moved == QUIET


def test_an_entry_point_must_follow_its_code():
    before = SOURCES | {"setup.cfg": SETUP_CFG}
    after = {name.replace("main", "cli"): text for name, text in before.items()}
    assert "`inn.main:run`, which is not there" in judged_as_a_whole(before, after)
    assert judged_as_a_whole(before, after | {"setup.cfg": SETUP_CFG.replace("main", "cli")}) == CODE


@pytest.mark.slow
def test_the_kill_says_how_the_program_sees_the_edit_and_replays(tmp_path, venv):
    source = STAY + "def kinds():\n    return Stay.__annotations__\n"
    before = {
        "inn.py": source,
        "tests/test_inn.py": "import inn\n\ndef test_kinds():\n    assert len(inn.kinds()) == 2\n",
    }
    verdict = reviewed(tmp_path, venv, before, {"inn.py": source.replace(*RETYPED)})
    assert verdict["reasons"] == ["no-red-test"]
    assert (
        "the type of `nights` in `Stay`, which inn.py:7 may read at run time" in row(verdict, "no-red-test")["detail"]
    )
    assert verdict["project"].json("replay", "../evidence", "--yes", code=1)["reasons"] == ["no-red-test"]


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_visible_edit_beside_a_fix_is_an_untested_change(tmp_path, venv):
    before = {"inn.py": "def beds(n):\n    return n\n", "api.py": 'VERSION = "v1"\nURL = "/" + VERSION\n'}
    after = {
        "inn.py": "def beds(n):\n    return max(n, 0)\n",
        "api.py": before["api.py"].replace("v1", "v2"),
        "tests/test_inn.py": "from inn import beds\n\ndef test_none():\n    assert beds(-3) == 0\n",
    }
    assert "untested-change" in reviewed(tmp_path, venv, before, after, "--nearby", "0")["warnings"]


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_visible_edit_in_the_file_of_a_fix_is_an_untested_change(tmp_path, venv, version):
    api = 'VERSION = "v1"\nURL = "/" + VERSION\n'
    fixed = "import math\n" + api.replace("v1", version) + "def beds(n):\n    return math.ceil(n)\n"
    test = "from inn import beds\n\ndef test_half():\n    assert beds(1.5) == 2\n"
    before = {"inn.py": api + "def beds(n):\n    return n\n"}
    verdict = reviewed(tmp_path, venv, before, {"inn.py": fixed, "tests/test_inn.py": test}, "--nearby", "0")
    assert ("untested-change" in verdict["warnings"]) == (version == "v2")
    assert ('VERSION = "v2"' in row(verdict, "untested-change")["detail"]) == (version == "v2")


def test_an_unknown_escape_in_setup_py_prints_no_warning():
    files = {"setup.py": "NUMBER = '\\d+'\nsetup(py_modules=['inn'])\n", "inn.py": "ROOMS = 3  # so far\n"}
    with warnings.catch_warnings(record=True, action="always") as printed:
        assert judged(files, "inn.py", "so far", "for now") == QUIET
    assert printed == []
