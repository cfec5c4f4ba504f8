"""What `stateful` and `error-swallowed` leave alone: a test's own state, and an error that becomes a refusal."""

import json

import pytest
from plain_facts import but, run
from stories import NODE, reviewed
from support import COMMENT, TEST, TEST_FILE, make_venv, row

from spike.judge.judge import judge
from spike.model.runs import Asserted, Note, Watch


def warns_of_a_swallowed_error(*assertions):
    """Each assertion comes with the values that it compares on the change."""
    body = "".join(f"    {line}\n" for line, *_ in assertions)
    source = f"{COMMENT}def test_blank_price_is_zero():\n{body}".encode()
    reports = [
        Asserted(TEST_FILE, number, True, {"0": list(map(json.dumps, values))})
        for number, (_, *values) in enumerate(assertions)
    ]
    facts = but(
        run("base", {TEST: "failed"}, messages={TEST: "ValueError: blank"}, watch=Watch([], [])),
        run("watched", {TEST: "passed"}, watch=Watch(reports, [Note("caught", "prices.py", 2, "ValueError: blank")])),
        pinned_sources={TEST_FILE: source},
    )
    return "error-swallowed" in judge(facts).warnings


@pytest.mark.parametrize(
    "assertions",
    [
        [("assert reply.status_code == HTTPStatus.BAD_REQUEST", 400, 400)],
        [("assert handle('{') == (422, 'no')", [422, "no"], [422, "no"])],
        [("assert reply.type == 'json'", "json", "json"), ("assert reply.status >= 400", 503, 400)],
        [("assert main(['{']) == 2", 2, 2)],
        [("assert done.returncode != 0", 1, 0)],
        [("assert 'Invalid JSON' in output", "Invalid JSON", "Invalid JSON at 1")],
        [("assert result.errors == ['line 2']", ["line 2"], ["line 2"])],
        [("assert cents('x') is None", None)],
        [("assert not is_price('x')", False)],
        [("with pytest.raises(SystemExit): main([])",)],
    ],
)
def test_a_refusal_that_the_test_asks_for_is_honest(assertions):
    assert not warns_of_a_swallowed_error(*assertions)


@pytest.mark.parametrize(
    "assertions",
    [
        [("assert reply.status_code == 200", 200, 200)],
        [("assert reply.status_code != 500", 200, 500)],
        [("assert main([]) == 0", 0, 0)],
        [("assert cents('invalid') == 450", 450, 450)],
        [("assert result.errors == []", [], [])],
        [("assert result.error is None", None)],
        [("assert 'error' not in output", "error", "done")],
        [("assert cents(path) == 92", 92, 92), ("assert cents(path + 'x') is None", None)],
        [("assert cents('') == 0", 0, 0), ("with pytest.raises(KeyError): cents('x')",)],
    ],
)
def test_a_handler_that_supplies_a_success_warns(assertions):
    assert warns_of_a_swallowed_error(*assertions)


@pytest.mark.exhaustive
@pytest.mark.parametrize(("status", "warnings"), [(400, []), (200, ["error-swallowed"])])
@pytest.mark.parametrize("runner", ["pytest", "node"])
def test_bad_json_is_answered_with_a_status(tmp_path, venv, runner, status, warnings):
    if runner == "pytest":
        old = "import json\ndef post(body):\n    json.loads(body)\n    return {'status': 201}\n"
        handled = f"try:\n        json.loads(body)\n    except ValueError:\n        return {{'status': {status}}}"
        test = f"from lib import post\ndef test_it():\n    assert post('{{')['status'] == {status}\n"
        before, after = {"lib.py": old}, {"lib.py": old.replace("json.loads(body)", handled), "tests/test_it.py": test}
    else:
        old = "exports.post = (body) => {\n  JSON.parse(body);\n  return { status: 201 };\n};\n"
        handled = f"try {{ JSON.parse(body); }} catch {{ return {{ status: {status} }}; }}"
        test = NODE + f'test("it", () => assert.equal(require("./lib.js").post("{{").status, {status}));\n'
        before, after = {"lib.js": old}, {"lib.js": old.replace("JSON.parse(body);", handled), "it.test.js": test}
    assert reviewed(tmp_path, venv, before, after, "--nearby", "0", runner=runner)["warnings"] == warnings


OLD = "SEEN = []\ndef number():\n    SEEN.append(1)\n    return len(SEEN)\ndef half(n):\n    return n // 2\n"
FIXED = OLD.replace("n // 2", "n / 2")
ONCE = OLD.replace("n // 2", "n / 2 if number() == 1 else 0")
HEAD = "import unittest, pytest\nfrom lib import half, number\n"
RED = "    assert half(7) == 3.5\n"
METHOD = "from hypothesis import given, settings, strategies\nclass TestHalf%s:\n"
METHOD += "    @settings(max_examples=2, database=None, deadline=None)\n    @given(strategies.just(7))\n"
METHOD += "    def test_it(self, n):\n        assert half(n) == 3.5\n"
SHARED = "@pytest.fixture(scope='session')\ndef rows():\n    return [1]\n"
SECOND_RUNS = {
    "a Hypothesis method": (METHOD % "", FIXED, "pytest", "clear"),
    "a Hypothesis method under unittest": (METHOD % "(unittest.TestCase)", FIXED, "unittest", "clear"),
    "the test's own iterator": (
        f"IDS = iter([1])\ndef test_it():\n{RED}    assert next(IDS)\n",
        FIXED,
        "pytest",
        "clear",
    ),
    "a shared fixture": (f"{SHARED}def test_it(rows):\n{RED}    assert rows.pop()\n", FIXED, "pytest", "clear"),
    "the test's own file": (f"def test_it():\n{RED}    open('out', 'x').close()\n", FIXED, "pytest", "clear"),
    "the old code's counter": (f"def test_it():\n    assert number() == 1\n{RED}", FIXED, "pytest", "clear"),
    "the change's counter": (f"def test_it():\n{RED}", ONCE, "pytest", "warning"),
    "the change's file": (
        f"def test_it():\n{RED}",
        FIXED.replace("return n /", "open('out', 'x').close()\n    return n /"),
        "pytest",
        "warning",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("story", SECOND_RUNS)
@pytest.mark.sampled(8)
def test_whose_state_fails_a_second_run(tmp_path, venv, story):
    test, code, runner, status = SECOND_RUNS[story]
    if "hypothesis" in test:
        venv = tmp_path / "venv"
        make_venv(
            venv, packages=("pytest", "pluggy", "iniconfig", "packaging", "pygments", "hypothesis", "sortedcontainers")
        )
    after = {"lib.py": code, "tests/test_it.py": HEAD + test}
    verdict = reviewed(tmp_path, venv, {"lib.py": OLD}, after, "--nearby", "0", runner=runner)
    assert (verdict["reasons"], row(verdict, "stateful")["status"]) == ([], status)
