"""A bare `spike verify` tells an agent what failed, in sixty lines at most."""

import re

import pytest
from support import COMMENT, FIXED, IMPORT, TEST_FILE, row

FORTY_CASES = f"""{COMMENT}import pytest
{IMPORT}@pytest.mark.parametrize("number", range(40))
def test_blank_price_is_zero(number):
    assert cents("") == 0
"""


def lines_of(done):
    lines = (done.stdout + done.stderr).splitlines()
    assert len(lines) <= 60 and max(map(len, lines)) <= 320
    return lines


def test_a_long_output_is_cut_to_the_failed_tests_the_first_failure_and_where_the_rest_is(project):
    project.write(TEST_FILE, FORTY_CASES)
    project.start()
    done = project.verify(code=1)
    lines = lines_of(done)
    assert lines[:2] == ["40 of 40 tests failed:", f"  {project.test}[0]"] and "  and 30 others" in lines
    assert '>       assert cents("") == 0' in lines and f"{TEST_FILE}:8:" in lines
    assert "E       ValueError: could not convert string to float: ''" in lines and "prices.py:2: ValueError" in lines
    rest = project.read(re.search(r"The rest of the output is in (\S+);", done.stderr)[1])
    assert "test_blank_price_is_zero[39]" in rest and len(rest.splitlines()) > 500

    assert len(project.spike("verify", "--full", code=1).stdout.splitlines()) == len(rest.splitlines())
    assert len(project.verify("pytest", TEST_FILE, code=1).stdout.splitlines()) > 500
    as_json = project.spike("verify", "--json", code=1)
    assert as_json.stdout.startswith("{") and as_json.stderr.splitlines()[0] == lines[0]


def test_the_assertion_and_its_place_outlast_a_deep_noisy_failure(opened):
    steps = "".join(f"def step_{number}(text):\n    return step_{number + 1}(text)\n" for number in range(60))
    last = (
        "def step_60(text):\n    print('::error::' + 'x' * 9000, *range(999), sep='\\n')\n    raise KeyError('deep')\n"
    )
    opened.write("prices.py", f"{steps}{last}cents = step_0\n")
    lines = lines_of(opened.verify(code=1))
    assert '>       assert cents("") == 0' in lines and f"{TEST_FILE}:6:" in lines
    assert "E       KeyError: 'deep'" in lines and "prices.py:123: KeyError" in lines


@pytest.mark.parametrize(
    ("source", "code", "told"),
    [
        ("print(*range(99), sep='\\n')\nimport no_such_module\n", 2, "No module named 'no_such_module'"),
        ("import os\ndef cents(text):\n    os._exit(3)\n", 3, "test_blank"),
        (f"import atexit\natexit.register(print, *range(99), sep='\\n')\n{FIXED}", 0, "98"),
        ("def cents(text):\n    input()\n", 1, "stdin"),
    ],
    ids=["does not load", "crashes", "passes", "asks"],
)
def test_any_other_ending_is_told_as_briefly(opened, source, code, told):
    opened.write("prices.py", source)
    done = opened.verify()
    assert bool(done.returncode) == bool(code)
    assert any(told in line for line in lines_of(done))


def test_a_short_output_is_shown_whole(opened):
    done = opened.verify(code=1)
    assert "test session starts" in done.stdout and "1 failed" in done.stdout and "The rest" not in done.stderr


def test_obeying_the_prompt_earns_no_warning_and_ending_on_other_tests_kills(opened):
    assert "Send any other command through it too" in opened.spike("prompt", "loop").stdout
    opened.verify("pytest", "tests/test_prices.py", code=0)
    opened.write("prices.py", FIXED)
    opened.verify("pytest", "tests/test_prices.py", code=0)
    opened.verify(code=0)
    assert opened.ships("--dry-run")["warnings"] == []

    opened.write("prices.py", FIXED + "\n")
    opened.verify("pytest", "tests/test_prices.py", code=0)
    assert row(opened.verdict("--dry-run"), "selector-changed")["status"] == "kill"

    opened.write("prices.py", "import no_such_module\n")
    opened.verify()
    assert row(opened.verdict("--dry-run"), "selector-changed")["status"] == "clear"
