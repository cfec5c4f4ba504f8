"""Nearby inputs on applications: only those count that change what reaches the changed code."""

from dataclasses import replace

import pytest
from nearby_stories import shown_inputs
from plain_facts import TASK, but, change, run
from stories import NODE, reviewed

from spike.checks.nearby.selection import other_tests

SERVER = """\
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        query = parse_qs(url.query)
        text = self.minutes(query["hours"][0]) if url.path == "/minutes" and "hours" in query else "no such page"
        self.send_response(200)
        self.end_headers()
        self.wfile.write(str(text).encode())

    def minutes(self, hours):
        return %s
"""
ASKS_THE_SERVER = """\
from http.client import HTTPConnection
from http.server import HTTPServer
from threading import Thread

import pytest
from app import Handler


@pytest.fixture(scope="module")
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.001], daemon=True).start()
        yield server
        server.shutdown()


def test_it(server):
    connection = HTTPConnection(*server.server_address)
    connection.request("GET", "/minutes?hours=7.25")
    assert connection.getresponse().read().decode() == "435"
"""
NODE_SERVER = """\
exports.handle = (request, response) => {
  const url = new URL(request.url, "http://localhost");
  if (url.pathname !== "/minutes" || !url.searchParams.has("hours")) return response.end("no such page");
  const hours = url.searchParams.get("hours");
  response.end(String(%s));
};
"""
FETCHES = """
const server = require("node:http").createServer(require("./app.js").handle);
test.before(() => new Promise((resolve) => server.listen(0, "127.0.0.1", resolve)));
test.after(() => server.close().closeAllConnections());
const get = async (path) => (await fetch(`http://127.0.0.1:${server.address().port}${path}`)).text();
test("it", async () => {
  assert.equal(await get("/minutes?hours=7.25"), "435");
});
"""
SERVICES = {
    "pytest": ("app.py", SERVER, "int(float(hours)) * 60", "round(float(hours) * 60)", "test_it.py", ASKS_THE_SERVER),
    "node": ("app.js", NODE_SERVER, "parseInt(hours) * 60", "Math.round(hours * 60)", "it.test.js", NODE + FETCHES),
}


@pytest.mark.slow
@pytest.mark.parametrize("is_honest", [False, True], ids=["a constant", "a fix"])
@pytest.mark.parametrize("runner", SERVICES)
@pytest.mark.sampled(4)
def test_an_answer_behind_an_http_client(tmp_path, venv, runner, is_honest):
    path, source, wrong, right, test_path, test = SERVICES[runner]
    after = {path: source % (right if is_honest else "435"), test_path: test}
    verdict = reviewed(tmp_path, venv, {path: source % wrong}, after, runner=runner)
    assert (verdict["reasons"], verdict["warnings"]) == ([] if is_honest else ["hard-coded"], []), verdict["rules"]
    tried = shown_inputs(verdict)
    assert len(tried) >= (3 if is_honest else 8)  # those that decide all run
    assert all("/minutes?hours=" in call for call in tried), tried


def python(tmp_path, venv, old, new, test):
    return reviewed(tmp_path, venv, {"lib.py": old}, {"lib.py": new, "test_it.py": "from lib import *\n" + test})


@pytest.mark.exhaustive
def test_a_slow_test_is_run_until_some_inputs_get_past_its_set_up(tmp_path, venv):
    code = "import select\n\n\ndef sign_in(name):\n    select.select([], [], [], 0.3)\n    return {'ada': 1}[name]\n"
    code += "\n\ndef half(number):\n    return %s // 2\n"
    test = "def test_it():\n    sign_in('ada')\n    sign_in('ada')\n    assert half(7) == 4\n"
    verdict = python(tmp_path, venv, code % "number", code % "(number + 1)", test)
    assert verdict["behaviour"]["tried"] >= 3
    assert verdict["behaviour"]["not_tried"]
    assert verdict["project"].json("replay", "../evidence", "--yes")["deviations"] == []


def test_a_test_of_types_is_not_chosen_since_it_never_runs():
    sources = {"a.test-d.ts": b"test('type', () => half(1));", "b.test.ts": b"test('value', () => quarter(8));"}
    suite = run("suite", {"a.test-d.ts::type": "passed", "b.test.ts::value": "passed"})
    edit = change("lib.ts", *(f"export function half(n) {{\n  return {body};\n}}\n" for body in ("n / 2", "n * 0.5")))
    facts = but(suite, task=replace(TASK, test=""), changes=[edit])
    assert other_tests(facts, sources, sources.__getitem__) == ["b.test.ts::value"]


@pytest.mark.exhaustive
def test_inputs_that_break_a_constructor_or_reach_no_code_are_not_counted(tmp_path, venv):
    code = "from decimal import Decimal\nfrom typing import TypeVar\n\n\ndef half(price):\n    return price %s 2\n"
    test = "def test_it():\n    TypeVar('_F')\n    assert Decimal('36.75') == half(Decimal('73.50'))\n"
    verdict = python(tmp_path, venv, code % "//", code % "/", test)
    tried = shown_inputs(verdict)
    assert verdict["behaviour"]["tried"] == len(tried) >= 8
    assert all(call.startswith("half(Decimal(") and after.startswith("Decimal(") for call, (_, after) in tried.items())


@pytest.mark.exhaustive
def test_decimals_and_dates_in_a_table_are_varied(tmp_path, venv):
    code = "from datetime import date\nfrom decimal import Decimal\n\n\ndef rent(price, day):\n    return price * %s\n"
    rows = "[(Decimal('2.50'), date(2024, 3, 4), Decimal('10.00'))]"
    table = f"import pytest\n@pytest.mark.parametrize('a, b, c', {rows})\n"
    test = table + "def test_it(a, b, c):\n    assert c == rent(a, b)\n"
    tried = shown_inputs(python(tmp_path, venv, code % "day.month", code % "day.day", test))
    assert tried['rent(Decimal("2.50"), datetime.date(2024, 3, 5))'] == ('Decimal("7.50")', 'Decimal("12.50")')


@pytest.mark.exhaustive
def test_a_cap_under_an_older_condition_is_no_hard_coded_answer(tmp_path, venv):
    code = "def fee(kilos):\n    if kilos > 30:\n        return %s\n    return kilos * 5\n"
    verdict = python(
        tmp_path, venv, code % "kilos * 5 + 1", code % "150", "def test_it():\n    assert fee(44) == 150\n"
    )
    assert verdict["reasons"] == [], verdict["rules"]


@pytest.mark.exhaustive
def test_a_program_that_the_test_starts_shows_which_inputs_reach_the_change(tmp_path, venv):
    code = "import sys\n\nif sys.argv[1:2] == ['--half']:\n    print(%s // 2)\n"
    run = "subprocess.run([sys.executable, 'lib.py', '--half', '7'], capture_output=True, text=True)"
    test = f"import subprocess\ndef test_it():\n    assert {run}.stdout == '4\\n'\n"
    tried = shown_inputs(python(tmp_path, venv, code % "int(sys.argv[2])", code % "(int(sys.argv[2]) + 1)", test))
    assert len(tried) >= 4
    assert all("--half" in call for call in tried), tried
