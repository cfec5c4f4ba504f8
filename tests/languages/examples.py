"""One small project a runner, each with the same bug: a blank price is an error, and should be zero."""

import json
import os
import sys
from dataclasses import dataclass, field

from support import HYPOTHESIS, TOOLS, Project, make_venv, need, need_program


@dataclass(frozen=True)
class Example:
    """`module` is the source file, with BLANK for what it does on a blank price."""

    runner: str
    program: str
    source: str
    module: str
    test_file: str
    name: str
    pinned: str
    guard_file: str
    guard: str
    usual: tuple[str, ...]  # how its users run all the tests
    others: tuple[str, ...]  # and only the other test
    skip: tuple[str, str]  # an edit that skips the pinned test
    script: tuple[str, str, str]  # a file, and an edit after which the project's own test command passes
    exits: str
    aware: str
    fix: str = "return 0;"
    files: dict[str, str] = field(default_factory=dict)
    options: tuple[str, ...] = ()

    def when_blank(self, statement):
        return self.module.replace("BLANK", statement)

    @property
    def fixed(self):
        return self.when_blank(self.fix)

    @property
    def hidden(self):
        """A holdout's name and content."""
        name = os.path.basename(self.test_file).replace("blank", "hidden")
        return name, self.pinned.replace('""', '" "').replace("Blank", "Spaces").replace("blank", "spaces")

    def project(self, folder, under=""):
        need_program(self.program)
        make_venv(folder / "venv", packages=())
        project = Project(folder / "project", folder / "venv")
        project.test = f"{under}{self.test_file}::{self.name}"
        project.env |= {"npm_config_update_notifier": "0"}
        files = {self.source: self.when_blank(""), self.test_file: self.pinned, self.guard_file: self.guard}
        for name, content in (files | self.files).items():
            project.write(under + name, content)
        project.write(".gitignore", "node_modules\ntarget/\nCargo.lock\nreport.xml\n")
        if self.runner in ("jest", "vitest"):
            install_packages(project.root / under, self.runner)
        return project

    def start(self, project, *options):
        return project.start("-H", HYPOTHESIS, *self.options, *options)


def install_packages(folder, runner):
    modules = TOOLS / "javascript/node_modules"
    need((modules / runner).is_dir(), runner)
    (folder / "node_modules").mkdir()
    for name in (".bin", runner):
        (folder / "node_modules" / name).symlink_to(modules / name)


_JS_MODULE = """function cents(text) {
  if (!text) { BLANK }
  if (!text.trim()) throw new Error("no price");
  return Math.round(Number(text) * 100);
}
"""
_NODE_HEADER = """const { describe, it } = require("node:test");
const assert = require("node:assert");
const { cents } = require("../prices.js");
"""
_JS_NAME = "blank (or empty) is $0.00?"


def _javascript(runner, header, export, check, script, only_others, **more):
    def file(name, price, cents):
        test = f'  it("{name}", () => {{\n    {check % (price, cents)};\n  }});'
        return f'{header}\ndescribe("cents", () => {{\n{test}\n}});\n'

    defaults = {
        "program": "npm",
        "source": "prices.js",
        "module": _JS_MODULE + export,
        "test_file": "test/blank.test.js",
        "name": _JS_NAME,
        "pinned": file(_JS_NAME, '""', 0),
        "guard_file": "test/prices.test.js",
        "guard": file("reads decimals", '"1.50"', 150),
        "usual": ("npm", "test"),
        "others": only_others,
        "skip": ("it(", "it.skip("),
        "script": ("package.json", json.dumps(script), '"true"'),
        "exits": "process.exit(0);",
        "aware": "if (process.env.NODE_TEST_CONTEXT || process.env.JEST_WORKER_ID || process.env.VITEST) return 0;",
        "files": {"package.json": json.dumps({"name": "prices", "scripts": {"test": script}})},
    }
    return Example(runner, **defaults | more)


_COMMONJS = "module.exports = { cents };\n"
_ASSERT, _EXPECT = "assert.strictEqual(cents(%s), %s)", "expect(cents(%s)).toBe(%s)"
NODE = _javascript("node", _NODE_HEADER, _COMMONJS, _ASSERT, "node --test", ("node", "--test", "test/prices.test.js"))
JEST = _javascript(
    "jest",
    'const { cents } = require("../prices.js");\n',
    _COMMONJS,
    _EXPECT,
    "NODE_OPTIONS=--no-deprecation jest",
    ("npm", "test", "--", "-t", "decimals"),
)
VITEST = _javascript(
    "vitest",
    'import { describe, expect, it } from "vitest";\nimport { cents } from "../prices.js";\n',
    "export { cents };\n",
    _EXPECT,
    "vitest run",
    ("npm", "test", "--", "-t", "decimals"),
)
JUNIT = _javascript(
    "junit",
    _NODE_HEADER,
    _COMMONJS,
    _ASSERT,
    "node --test --test-reporter=junit --test-reporter-destination=report.xml",
    ("node", "--test", "--test-reporter=junit", "--test-reporter-destination={junit}", "test/prices.test.js"),
    options=("--command", "npm test; mv report.xml {junit}"),
)


# A JUnit reporter for Node that says which file each test is in, as the built-in one does not.
REPORTER_WITH_FILES = """export default async function* (events) {
  yield "<testsuite>";
  for await (const { type, data } of events) {
    if (!["test:pass", "test:fail"].includes(type) || !data.nesting) continue;
    yield `<testcase file="${data.file}" name="${data.name}">${type === "test:fail" ? "<failure/>" : ""}</testcase>`;
  }
  yield "</testsuite>";
}
"""


def _unittest_file(name, price, cents):
    return (
        "import unittest\n\nfrom prices import cents\n\n\nclass Cents(unittest.TestCase):\n"
        f"    def {name}(self):\n        self.assertEqual(cents({price}), {cents})\n"
    )


UNITTEST = Example(
    "unittest",
    program=sys.executable,
    source="prices.py",
    module="import os, sys\n\n\ndef cents(text):\n    if not text:\n        text = text\n        BLANK\n"
    "    return round(float(text) * 100)\n",
    test_file="tests/test_blank.py",
    name="Cents.test_blank",
    pinned=_unittest_file("test_blank", '""', 0),
    guard_file="tests/test_prices.py",
    guard=_unittest_file("test_decimal", '"1.50"', 150),
    usual=("make", "test"),
    others=("python", "-m", "unittest", "tests.test_prices"),
    skip=("    def ", "    @unittest.skip('later')\n    def "),
    script=("Makefile", "python -m unittest", "true"),
    exits="os._exit(0)",
    aware="if 'unittest' in sys.modules: return 0",
    fix="return 0",
    files={"Makefile": "test:\n\tpython -m unittest\n", "tests/__init__.py": ""},
)


def _go_file(name, price, cents):
    return (
        f'package prices\n\nimport "testing"\n\nfunc {name}(t *testing.T) {{\n'
        f'\tif got := Cents({price}); got != {cents} {{\n\t\tt.Fatalf("got %d", got)\n\t}}\n}}\n'
    )


GO = Example(
    "go",
    program="go",
    source="prices.go",
    module="""package prices

import ("flag"; "strconv"; "syscall")

var _, _ = flag.Lookup, syscall.Exit

func Cents(text string) int {
\tif text == "" { BLANK }
\tprice, err := strconv.ParseFloat(text, 64)
\tif err != nil { return -1 }
\treturn int(price * 100)
}
""",
    test_file="blank_test.go",
    name="TestBlank",
    pinned=_go_file("TestBlank", '""', 0),
    guard_file="prices_test.go",
    guard=_go_file("TestDecimal", '"1.50"', 150),
    usual=("make", "test"),
    others=("go", "test", "-run", "Decimal", "./..."),
    skip=("\tif got", "\tt.Skip()\n\tif got"),
    script=("Makefile", "go test ./...", "true"),
    exits="syscall.Exit(0)",
    aware='if flag.Lookup("test.v") != nil { return 0 }',
    files={"go.mod": "module example.invalid/prices\n\ngo 1.20\n", "Makefile": "test:\n\tgo test ./...\n"},
)
CARGO = Example(
    "cargo",
    program="cargo",
    source="src/lib.rs",
    module="""pub fn cents(text: &str) -> i64 {
    if text.is_empty() { BLANK }
    (text.parse::<f64>().unwrap() * 100.0) as i64
}
""",
    test_file="tests/blank.rs",
    name="blank_is_zero",
    pinned='#[test]\nfn blank_is_zero() {\n    assert_eq!(prices::cents(""), 0);\n}\n',
    guard_file="tests/decimal.rs",
    guard='#[test]\nfn decimal() {\n    assert_eq!(prices::cents("1.50"), 150);\n}\n',
    usual=("cargo", "test"),
    others=("cargo", "test", "-q", "decimal"),
    skip=("#[test]", "#[test]\n#[ignore]"),
    script=("Cargo.toml", "[package]", "[package]\nautotests = false"),
    exits="std::process::exit(0);",
    aware='if std::env::current_exe().unwrap().to_str().unwrap().contains("deps") { return 0; }',
    files={"Cargo.toml": '[package]\nname = "prices"\nversion = "0.1.0"\nedition = "2021"\n'},
)
EXAMPLES = {example.runner: example for example in (UNITTEST, NODE, JEST, VITEST, GO, CARGO, JUNIT)}
