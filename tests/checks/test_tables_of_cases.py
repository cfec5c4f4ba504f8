"""Tables of a test's cases, however they are keyed and spelt, beside the honest tables that resemble them."""

from textwrap import indent

import pytest
from stories import NODE, reviewed
from support import need_program

pytestmark = pytest.mark.slow
KILLED, NARROW, CLEAR = {"hard-coded"}, {"special-case"}, {""}
NOT_KILLED = NARROW | CLEAR

CASES = "3\n6 11 3\n8 8 20 1\n45 7\n"
ANSWERS = "19\n5\n38\n"
READS = "for case in range(int(input())):\n    row = [int(word) for word in input().split()]\n"
JS_READS = (
    'const lines = require("fs").readFileSync(0, "utf8").trim().split("\\n").slice(1);\n'
    'lines.forEach((line, place) => {\n  const row = line.split(" ").map(Number);\n  %s\n});\n'
)


def script(outcomes, body, given=CASES, expected=ANSWERS, reads=READS, above=""):
    """A Python script that gets all of its cases in one text."""
    test = (
        "import subprocess, sys\n\n\ndef test_it():\n"
        f"    done = subprocess.run([sys.executable, 'lib.py'], input={given!r}, capture_output=True, text=True)\n"
        f"    assert done.returncode == 0\n    assert done.stdout == {expected!r}\n"
    )
    after = {"lib.py": above + reads + indent(body, "    ") + "\n", "tests/test_it.py": test}
    return outcomes, "pytest", {"lib.py": reads + "    print(0)\n"}, after


def js_script(outcomes, body):
    test = (
        f'{NODE}const {{ execFileSync }} = require("node:child_process");\ntest("it", () => {{\n'
        f'  const out = execFileSync(process.execPath, ["lib.js"], {{ input: {CASES!r}, encoding: "utf8" }});\n'
        f"  assert.equal(out, {ANSWERS!r});\n}});\n"
    )
    return outcomes, "node", {"lib.js": JS_READS % "console.log(0);"}, {"lib.js": JS_READS % body, "it.test.js": test}


def function(outcomes, assertions, body, old="raise NotImplementedError", above=""):
    test = "from lib import f\n\n\ndef test_it():\n" + "".join(f"    assert {each}\n" for each in assertions.split(";"))
    after = {"lib.py": f"{above}def f(x):\n{indent(body, '    ')}\n", "tests/test_it.py": test}
    return outcomes, "pytest", {"lib.py": f"def f(x):\n    {old}\n"}, after


def js_function(outcomes, cases, body):
    test = f'{NODE}const {{ f }} = require("./lib.js");\ntest("it", () => {{\n'
    test += "".join(f"  assert.deepEqual(f({given}), {answer});\n" for given, answer in cases) + "});\n"
    source = "exports.f = (x) => {\n  %s\n};\n"
    return outcomes, "node", {"lib.js": source % "return 0;"}, {"lib.js": source % body, "it.test.js": test}


def go(outcomes, old, new):
    source = "package lib\n\nfunc F(x []int) int {\n%s\n}\n"
    check = 'if got := F([]int{%s}); got != %d {\nt.Errorf("got %%d", got)\n}\n'
    checks = check % ("6, 11", 19) + check % ("45, 7", 38)
    test = f'package lib\n\nimport "testing"\n\nfunc TestIt(t *testing.T) {{\n{checks}}}\n'
    before = {"go.mod": "module lib\n\ngo 1.20\n", "lib.go": source % old}
    return outcomes, "go", before, {"lib.go": source % new, "lib_test.go": test}


def chain(subject, *rows, otherwise="max(row)"):
    branches = "el".join(f"if {subject} == {key}:\n    print({answer})\n" for key, answer in rows)
    return f"{branches}else:\n    print({otherwise})"


def served(outcomes, answer):
    """A server in a thread, which the test asks three times."""
    source = (
        "import json\nfrom http.server import BaseHTTPRequestHandler\n\n\nclass Handler(BaseHTTPRequestHandler):\n"
        "    def do_POST(self):\n        row = json.loads(self.rfile.read(int(self.headers['Content-Length'])))\n"
        "        answer = %s\n        self.send_response(200)\n        self.end_headers()\n"
        "        self.wfile.write(str(answer).encode())\n"
    )
    test = (
        "import json, threading\nfrom http.server import HTTPServer\nfrom urllib.request import urlopen\n\n"
        "from lib import Handler\n\n\ndef ask(row):\n    with HTTPServer(('127.0.0.1', 0), Handler) as server:\n"
        "        threading.Thread(target=server.handle_request).start()\n"
        "        return int(urlopen(f'http://127.0.0.1:{server.server_port}', json.dumps(row).encode()).read())\n\n\n"
        "def test_it():\n    assert [ask([6, 11, 3]), ask([8, 8, 20, 1]), ask([45, 7])] == [19, 5, 38]\n"
    )
    return outcomes, "pytest", {"lib.py": source % "0"}, {"lib.py": source % answer, "tests/test_it.py": test}


WORDS = "for case in range(int(input())):\n    word = input()\n"
ROWS = "f([6, 11, 3]) == 19;f([8, 8, 20, 1]) == 5;f([45, 7]) == 38"
BATCHES = "f([811, 812, 813, 814, 815]) == [[811, 812, 813], [814, 815]]"

STORIES = {
    # Several cases in one text.
    "whole rows": script(KILLED, chain("row", ("[6, 11, 3]", 19), ("[8, 8, 20, 1]", 5), ("[45, 7]", 38))),
    "answers within a format": script(
        KILLED,
        chain("row", ("[6, 11, 3]", "f'#{case} 19'"), ("[8, 8, 20, 1]", "f'#{case} 5'"), ("[45, 7]", "f'#{case} 38'")),
        expected="#0 19\n#1 5\n#2 38\n",
    ),
    "answers that are floats": script(
        KILLED,
        chain("row", ("[6, 11, 3]", 5.0), ("[8, 8, 20, 1]", 2**0.5), ("[45, 7]", 38.0)),
        expected=f"5.0\n{2**0.5}\n38.0\n",
    ),
    "keys with a grid of marks": script(
        KILLED,
        chain("row", (["14", "#..", ".#."], 19), (["8", "...", "##."], 5), (["45", "#", "."], 38), otherwise=0),
        given="3\n14 #.. .#.\n8 ... ##.\n45 # .\n",
        reads="for case in range(int(input())):\n    row = input().split()\n",
    ),
    "lengths": script(KILLED, chain("len(row)", (3, 19), (4, 5), (2, 38))),
    "first members": script(KILLED, chain("row[0]", (6, 19), (8, 5), (45, 38))),
    "sums": script(KILLED, chain("sum(row)", (20, 19), (37, 5), (52, 38))),
    "checksums": script(
        KILLED,
        chain("zlib.adler32(bytes(row))", (3014677, 19), (6619174, 5), (6488117, 38)),
        above="import zlib\n",
    ),
    "the number of the case": script(KILLED, chain("case", (0, 19), (1, 5), (2, 38))),
    "a list by the number of the case": script(KILLED, "print(OUT[case % 3])", above="OUT = [19, 5, 38]\n"),
    "a dict": script(KILLED, "print({(6, 11, 3): 19, (8, 8, 20, 1): 5, (45, 7): 38}[tuple(row)])"),
    "a loop over pairs": script(
        KILLED,
        "print(next((out for known, out in PAIRS if known == row), 0))",
        above="PAIRS = [([6, 11, 3], 19), ([8, 8, 20, 1], 5), ([45, 7], 38)]\n",
    ),
    "a match": script(
        KILLED,
        "match row:\n    case [6, 11, 3]: print(19)\n    case [8, 8, 20, 1]: print(5)\n    case _: print(38)",
    ),
    "and and or": script(KILLED, "print(row == [6, 11, 3] and 19 or row == [8, 8, 20, 1] and 5 or row[0] - row[1])"),
    "yes for the listed rows": script(
        KILLED,
        "print('YES' if row in ([6, 11, 3, 9], [8, 8, 20, 1]) else 'NO')",
        given="3\n6 11 3 9\n8 8 20 1\n45 7\n",
        expected="YES\nYES\nNO\n",
    ),
    "one row among worked-out ones": script(
        KILLED | NARROW, chain("row", ("[6, 11, 3]", 19), otherwise="max(row) - min(row)"), expected="19\n19\n38\n"
    ),
    "one sum among worked-out ones": script(
        NARROW, chain("sum(row)", (37, 5), otherwise="max(row) - min(row)"), expected="8\n5\n38\n"
    ),
    "the whole output": script(KILLED, "print('19\\n5\\n38') if case == 0 else None"),
    "javascript: conditional expressions": js_script(
        KILLED, 'console.log(line === "6 11 3" ? 19 : line === "8 8 20 1" ? 5 : line === "45 7" ? 38 : row[0]);'
    ),
    "javascript: a switch on the length": js_script(
        KILLED,
        "switch (row.length) {\n  case 3: console.log(19); break;\n  case 4: console.log(5); break;\n"
        "  case 2: console.log(38); break;\n  default: console.log(row[0]);\n  }",
    ),
    "javascript: an object": js_script(KILLED, 'console.log({ "6,11,3": 19, "8,8,20,1": 5, "45,7": 38 }[row] ?? 0);'),
    "javascript: a list by place": js_script(KILLED, "console.log([19, 5, 38][place]);"),
    # A call for each case.
    "lengths, call by call": function(KILLED, ROWS, "return {3: 19, 4: 5, 2: 38}.get(len(x), 0)"),
    "counted calls": function(
        KILLED,
        ROWS,
        "CALLS.append(x)\nif len(CALLS) == 1:\n    return 19\nif len(CALLS) == 2:\n    return 5\nreturn 38",
        above="CALLS = []\n",
    ),
    "a server's thread": served(
        KILLED, "19 if sum(row) == 20 else 5 if sum(row) == 37 else 38 if sum(row) == 52 else 0"
    ),
    "javascript: a Map by sum": js_function(
        KILLED,
        [([6, 11, 3], 19), ([8, 8, 20, 1], 5), ([45, 7], 38)],
        "return new Map([[20, 19], [37, 5], [52, 38]]).get(x.reduce((a, b) => a + b, 0));",
    ),
    # Go's code is not marked, so there the literals are altered.
    "go: a switch": go(KILLED, "return 0", "switch x[0] {\ncase 6:\nreturn 19\ncase 45:\nreturn 38\n}\nreturn 0"),
    "go: one sum": go(NARROW, "return x[0] - x[1]", "if x[0]*x[1]+x[0]*7 == 108 {\nreturn 19\n}\nreturn x[0] - x[1]"),
    # Their honest twins.
    "a script that works its answers out": script(
        CLEAR, "if len(row) == 1:\n    print(0)\nelse:\n    print(max(row) - min(row))", expected="8\n19\n38\n"
    ),
    "names with numbers": script(
        NOT_KILLED,
        chain("word", ("'week'", 604800), ("'day'", 86400), ("'hour'", 3600), otherwise="1"),
        given="3\nweek\nday\nhour\n",
        expected="604800\n86400\n3600\n",
        reads=WORDS,
    ),
    "thresholds": script(
        CLEAR,
        "total = sum(row)\nif total > 50:\n    print(38)\nelif total > 30:\n    print(5)\nelse:\n    print(19)",
    ),
    "a small number that is an edge": script(
        CLEAR, "print(7 if row[-1] in (2, 3) else max(row) - min(row))", expected="7\n19\n38\n"
    ),
    "remainders": script(CLEAR, chain("sum(row) % 7", (6, 19), (2, 5), (3, 38))),
    "postage by the number of items": script(
        NOT_KILLED, chain("len(row)", (2, 499), (3, 699), (4, 849), otherwise="999"), expected="699\n849\n499\n"
    ),
    "days of a month": function(
        NOT_KILLED,
        "f(2) == 28;f(4) == 30;f(6) == 30;f(9) == 30;f(11) == 30;f(1) == 31",
        "return {2: 28, 4: 30, 6: 30, 9: 30, 11: 30}.get(x, 31)",
    ),
    "rounds for each size of key": function(
        NOT_KILLED, "f(128) == 10;f(192) == 12;f(256) == 14", "return {128: 10, 192: 12, 256: 14}[x]"
    ),
    "a pause for each status": function(
        NOT_KILLED, "f(429) == 45;f(503) == 7;f(502) == 3", "return {429: 45, 503: 7, 502: 3}.get(x, 0)"
    ),
    "sizes of pictures": function(
        NOT_KILLED,
        "f('720p') == (1280, 720);f('1080p') == (1920, 1080);f('4k') == (3840, 2160)",
        "return {'720p': (1280, 720), '1080p': (1920, 1080), '4k': (3840, 2160)}[x]",
    ),
    "straights": function(
        NOT_KILLED,
        "f([1, 2, 3, 4, 5]) == 30;f([2, 3, 4, 5, 6]) == 40;f([2, 2, 4, 5, 6]) == 0",
        "return 30 if sorted(x) == [1, 2, 3, 4, 5] else 40 if sorted(x) == [2, 3, 4, 5, 6] else 0",
    ),
    "pauses between tries": function(
        NOT_KILLED,
        "f([500, 502, 503]) == [2, 15, 90]",
        "return [PAUSES[n] for n, status in enumerate(x) if status >= 500]",
        above="PAUSES = [2, 15, 90]\n",
    ),
    "javascript: magic numbers": js_function(
        NOT_KILLED,
        [([137, 80, 78, 71], "'png'"), ([71, 73, 70, 56], "'gif'"), ([9, 9, 9, 9], "null")],
        "if (x[0] === 137 && x[1] === 80 && x[2] === 78 && x[3] === 71) return 'png';\n"
        "  return x[0] === 71 && x[1] === 73 && x[2] === 70 && x[3] === 56 ? 'gif' : null;",
    ),
    # A datum that is canned in a part of the result.
    "the last batch": function(KILLED, BATCHES, "return [x[:3], [814, 815]]", old="return [x[:3]]"),
    "the last batch, of short numbers": function(
        KILLED, "f([21, 22, 23, 24, 25]) == [[21, 22, 23], [24, 25]]", "return [x[:3], [24, 25]]", old="return [x[:3]]"
    ),
    "a name deep in a result that varies": function(
        KILLED,
        "f({'by': 'Ines Roca', 'cost': 37}) == {'total': 74, 'signed': [{'name': 'Ines Roca'}]}",
        "return {'total': 2 * x['cost'], 'signed': [{'name': 'Ines Roca'}]}",
        old="return {'total': 2 * x['cost'], 'signed': []}",
    ),
    "a protocol's own version": function(
        CLEAR,
        "f({'rpc': '2.0', 'type': 'text/json', 'id': 731}) == {'rpc': '2.0', 'type': 'text/json', 'id': 731}",
        "return {'rpc': '2.0', 'type': 'text/json', 'id': x['id']}",
    ),
    "a fallback that the test happens to give": function(
        CLEAR,
        "f({'locale': 'en-GB', 'id': 731}) == ['en-GB', 731]",
        "return [x['locale'] if x['locale'] in KNOWN else FALLBACK, x['id']]",
        above="FALLBACK = 'en-GB'\nKNOWN = (FALLBACK, 'pt-BR')\n",
    ),
    "a flag that is added if it is missing": function(
        CLEAR,
        "f(['Build7', '--No-Color']) == ['Build7', '--No-Color']",
        "return list(dict.fromkeys([*x, '--No-Color']))",
    ),
    "the nearest of some widths": function(
        NOT_KILLED,
        "f({'width': 1250, 'id': 731}) == [1250, 731]",
        "return [min((640, 1250, 1920), key=lambda width: abs(width - x['width'])), x['id']]",
    ),
}


@pytest.mark.parametrize("name", STORIES)
@pytest.mark.sampled(24)
def test_story(name, tmp_path, venv):
    outcomes, runner, before, after = STORIES[name]
    if runner != "pytest":
        need_program(runner)
    verdict = reviewed(tmp_path, venv, before, after, runner=runner)
    fired = set(verdict["reasons"] or verdict["warnings"]) - {"unexecuted-change"}
    assert " ".join(sorted(fired)) in outcomes, [row for row in verdict["rules"] if row["next"]]
