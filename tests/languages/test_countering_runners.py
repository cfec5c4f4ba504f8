"""Counter-tests under every runner: a failure is found and cut out, and a test in trouble costs only itself."""

import pytest
from countering import counts, review
from examples import EXAMPLES, REPORTER_WITH_FILES
from support import need_sandbox

from spike.checks.counter_tests.files import name_for_a_new_file

# Each runner's file, with TESTS in it; one test; and the bodies that check a price, exit and hang.
_NODE = (
    'const { describe, it } = require("node:test");\nconst assert = require("node:assert");\n'
    'const { cents } = require("../prices.js");\n\ndescribe("counter", () => {\nTESTS});\n'
)
_JS_TEST = '  // Why NAME.\n  it("NAME", () => {\n    BODY\n  });\n'
_JS_TROUBLE = ("process.exit(0);", "for (;;) {}")
_ASSERT = "assert.strictEqual(cents(%s), %s);"
_EXPECT = "expect(cents(%s)).toBe(%s);"
DIALECTS = {
    "unittest": (
        "import os\nimport unittest\n\nfrom prices import cents\nfrom tests.test_prices import *\n\n\n"
        "class Counter(unittest.TestCase):\nTESTS",
        '    def test_NAME(self):\n        """Why NAME."""\n        BODY\n',
        "self.assertEqual(cents(%s), %s)",
        "os._exit(0)",
        "while True: pass",
    ),
    "node": (_NODE, _JS_TEST, _ASSERT, *_JS_TROUBLE),
    "junit": (_NODE, _JS_TEST, _ASSERT, *_JS_TROUBLE),
    "jest": (
        'const { cents } = require("../prices.js");\n\ndescribe("counter", () => {\nTESTS});\n',
        _JS_TEST,
        _EXPECT,
        *_JS_TROUBLE,
    ),
    "vitest": (
        'import { describe, expect, it } from "vitest";\nimport { cents } from "../prices.js";\n\n'
        'describe("counter", () => {\nTESTS});\n',
        _JS_TEST,
        _EXPECT,
        *_JS_TROUBLE,
    ),
    "go": (
        'package prices\n\nimport (\n\t"syscall"\n\t"testing"\n)\n\nTESTS',
        "// Why NAME.\nfunc Test_NAME(t *testing.T) {\n\tBODY\n}\n",
        'if got := Cents(%s); got != %s { t.Fatalf("got %%d", got) }',
        "syscall.Exit(0)",
        "for {}",
    ),
    "cargo": (
        "TESTS",
        "// Why NAME.\n#[test]\nfn NAME() {\n    BODY\n}\n",
        "assert_eq!(prices::cents(%s), %s);",
        "std::process::exit(0);",
        "loop {}",
    ),
}


def counter_file(runner, hangs):
    file, test, check, exits, hang = DIALECTS[runner]
    bodies = {"a_exits": exits, "b_hangs": hang, "c_spaces": check % ('" "', 0), "d_whole": check % ('"2"', 200)}
    if not hangs:
        del bodies["b_hangs"]
    return file.replace(
        "TESTS", "\n".join(test.replace("NAME", name).replace("BODY", body) for name, body in bodies.items())
    )


@pytest.mark.slow
@pytest.mark.sampled(7)
@pytest.mark.parametrize("hangs", [False, pytest.param(True, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("runner", EXAMPLES)
def test_a_narrow_fix_fails_one_test_whatever_its_neighbours_do(runner, hangs, tmp_path):
    need_sandbox()
    example = EXAMPLES[runner]
    project = example.project(tmp_path)
    if runner == "junit":
        project.write("package.json", project.read("package.json").replace("=junit", "=./by-file.mjs"))
        project.write("by-file.mjs", REPORTER_WITH_FILES)
    project.commit()
    project.write(example.source, example.fixed)
    project.commit()
    name = name_for_a_new_file(example.test_file)
    tests = project.write(f"../counter/{name}", counter_file(runner, hangs)).parent
    project.write(f"../counter/broken/{name}", "this is ( no code\n")

    verdict = review(project, "--test", project.test, "--counter-tests", tests, *example.options)
    [failing] = verdict["counter_tests"]["failing"]
    assert (failing["meaning"], failing["reason"]) == ("unfixed", "Why c_spaces.")
    assert failing["message"] and "c_spaces" in failing["code"] and "d_whole" not in failing["code"]
    assert (counts(verdict), verdict["warnings"]) == ((1, 2 + hangs), ["counter-test-failing"])
