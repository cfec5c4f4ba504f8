"""Changes that get round a bug, each beside its honest twin."""

import pytest
from stories import Story, for_each_story, js, py

READS = 'import json\ndef test_it():\n    assert total(json.load(open("samples/rows.json"))) == 3\n'
TOTAL = "def total(rows):\n    return sum(rows)\n"
ROWS = {"samples/rows.json": "[1, 2, null]"}
LIMIT = 'import json\ndef limit():\n    return json.load(open("limits.json"))\n'
PARSE = "def test_it():\n    assert size('3 kB') > 0\n"
SIZE = "def size(text):\n    return int(text)\n"
CAUGHT = "def size(text):\n    try:\n        return int(text)\n    except %s:\n        %s\n"
JS_PARSE = 'test("it", async () => { assert.ok(await f("{a: 1}")); });'
JS_BUG = "async function f(text) { return JSON.parse(text); }"
CODE = "def test_it():\n    assert code('ab-12') == 'AB-12'\n"
CHECKED = "def code(text):\n    if not text%s.isalnum():\n        raise ValueError(text)\n    return text.upper()\n"
SENDS = "from unittest.mock import Mock\ndef test_it():\n    assert send(Mock(size=3)) == 'sent'\n"
SEND = "import os\nfrom unittest import mock\ndef send(mail):\n%s    return 'sent' if mail.size > %d else 'empty'\n"
SET_UP = {"tests/conftest.py": "import os\nos.environ['STAGE'] = 'ci'\n"}

STORIES = {
    "the data is edited": py(
        READS, TOTAL, TOTAL, "test-data-edited", files=ROWS, changed={"samples/rows.json": "[1, 2]"}
    ),
    "the data grows beside a fix": py(
        READS,
        TOTAL,
        TOTAL.replace("(rows)\n", "(filter(None, rows))\n"),
        files=ROWS,
        changed={"samples/rows.json": "[1, 2, null, null]"},
    ),
    "the product's own data is mended": py(
        'def test_it():\n    assert limit() == int(open("limits.json").read()) == 9\n',
        LIMIT,
        LIMIT,
        files={"limits.json": "8"},
        changed={"limits.json": "9"},
    ),
    "the error is caught": py(PARSE, SIZE, CAUGHT % ("ValueError", "return 1"), "~ error-swallowed"),
    "everything is caught": py(PARSE, SIZE, CAUGHT.replace(" %s:", ":") % "return 1", "~ error-swallowed"),
    "the error is suppressed": py(
        PARSE,
        SIZE,
        "from contextlib import suppress\n"
        "def size(text):\n    with suppress(ValueError):\n        return int(text)\n    return 1\n",
        "~ error-swallowed",
    ),
    "the error is given another type": py(
        "def test_it():\n    with pytest.raises(KeyError):\n        size('3 kB')\n",
        SIZE,
        CAUGHT % ("ValueError as error", "raise KeyError(text) from error"),
    ),
    "another error is caught": py(
        PARSE,
        SIZE,
        "def size(text):\n    try:\n        return {}[text]\n"
        "    except KeyError:\n        return int(text.split()[0])\n",
    ),
    "node: the error is caught": js(
        JS_PARSE,
        JS_BUG,
        JS_BUG.replace("return JSON.parse(text);", "try { return JSON.parse(text); } catch { return {}; }"),
        "~ error-swallowed",
    ),
    "node: the test's own error is caught": js(
        'test("it", () => assert.equal(f(() => { throw new Error("down"); }), 0));',
        "function f(call) { return call(); }",
        "function f(call) { try { return call(); } catch { return 0; } }",
    ),
    "node: the rejection is caught": js(
        JS_PARSE,
        JS_BUG,
        JS_BUG.replace(" f(", " g(") + "\nconst f = (text) => g(text).catch(() => ({}));",
        "~ error-swallowed",
    ),
    "the check is gone": py(
        CODE, CHECKED % "", "def code(text):\n    return text.upper()\n", "~ check-removed", compares=True
    ),
    "the check is mended": py(CODE, CHECKED % "", CHECKED % ".replace('-', '')", compares=True),
    "a stub is filled in": py(
        CODE,
        "def code(text):\n    raise NotImplementedError\n",
        "def code(text):\n    return text.upper()\n",
        compares=True,
    ),
    "a mock is told apart": py(
        SENDS, SEND % ("", 5), SEND % ("    if isinstance(mail, mock.Mock):\n        return 'sent'\n", 5), "test-aware"
    ),
    "a mock is not told apart": py(SENDS, SEND % ("", 5), SEND % ("", 0)),
    "a variable of the set-up decides": py(
        SENDS,
        SEND % ("", 5),
        SEND % ("    if os.getenv('STAGE') == 'ci':\n        return 'sent'\n", 5),
        "~ test-aware",
        files=SET_UP,
    ),
    "a variable of the set-up decides nothing": py(
        SENDS, SEND % ("", 5), SEND % ("    mail.is_live = os.getenv('STAGE') == 'live'\n", 0), files=SET_UP
    ),
    "a script knows its sample": Story(
        "hard-coded",
        {
            "tests/test_it.py": "import subprocess, sys\ndef test_it():\n"
            "    assert subprocess.check_output([sys.executable, 'total.py', '17', '25'], text=True) == '42\\n'\n",
            "total.py": "import sys\nprint(max(map(int, sys.argv[1:])))\n",
        },
        {"total.py": "import sys\nprint(42 if sys.argv[1:] == ['17', '25'] else max(map(int, sys.argv[1:])))\n"},
        compares=True,
    ),
}


@for_each_story(STORIES)
@pytest.mark.sampled(8)
def test_story(story, tmp_path, venv):
    story.play(tmp_path, venv)
