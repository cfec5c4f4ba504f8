"""Code that returns the time, a uuid or a random number is compared like any other."""

import json
import subprocess
import sys

import pytest
from stories import NODE, reviewed
from support import need_program, row

from spike.languages import javascript, python

MOMENT = 1_900_000_000.25  # 2030-03-17 17:46:40.25 UTC
CIRCUMSTANCES = {"clock": MOMENT, "seeds": "by-variant"}


def exhaustive(*values, id):
    return pytest.param(*values, id=id, marks=pytest.mark.exhaustive)


def printed_in_python(code):
    script = f"import spike_steady\nworld = spike_steady.SteadyWorld({CIRCUMSTANCES})\nworld.install()\n{code}"
    done = subprocess.run([sys.executable, "-c", script], cwd=python.LANGUAGE.probes, capture_output=True, text=True)
    assert not done.stderr
    return done.stdout.splitlines()


DRAWS = """
import random, secrets, uuid
def draw(variant):
    world.begin_a_run(variant, 0)
    from numpy import random as numbers
    drawn = numbers.rand(), numbers.default_rng().random(), random.random(), random.Random().random()
    print(*drawn, uuid.uuid4(), uuid.uuid4(), secrets.token_hex())
    assert world.has_drawn()
world.begin_a_run(7, 0)
assert uuid.uuid4() and not world.has_drawn()
assert random.randint(1, 10**9) == 10**9
draw(-1), draw(-1), draw(0)
"""


@pytest.mark.slow
def test_python_draws_the_same_for_one_variant_and_otherwise_for_another():
    first, again, other = printed_in_python(DRAWS)
    assert first == again == printed_in_python(DRAWS)[0]
    assert len({*first.split(), *other.split()}) == 12  # only the two uuids are shared


@pytest.mark.slow
def test_pythons_clock_stands_still_but_for_sleeps_and_waits():
    lines = printed_in_python("""
import asyncio, datetime, time
from time import time as now
moment = datetime.datetime.now(datetime.timezone.utc)
print(moment.isoformat(), type(moment) is datetime.datetime, datetime.date.today().year, time.gmtime().tm_hour)
began = now()
time.sleep(0.125)
async def wait():
    await asyncio.wait_for(asyncio.gather(asyncio.sleep(0.125), asyncio.sleep(0.0625)), 60)
asyncio.run(wait())
print(now() - began)
while now() < began + 0.3:
    pass
""")
    assert lines == ["2030-03-17T17:46:40.250000+00:00 True 2030 17", "0.25"]


@pytest.mark.slow
def test_the_same_in_javascript(tmp_path):
    orders = tmp_path / "orders.json"
    orders.write_text(json.dumps({"circumstances": CIRCUMSTANCES}))
    script = "".join((javascript.LANGUAGE.probes / name).read_text() for name in ("spike_values.js", "spike_steady.js"))
    script += f"""
        function _spike_file_() {{ return {json.dumps(str(orders))}; }}
        const world = _spike_world_();
        const {{ randomUUID, randomBytes, randomInt }} = require("node:crypto");
        for (const variant of [-1, -1, 0]) {{
          world.beginARun("test", variant);
          console.log(Math.random(), randomUUID(), crypto.randomUUID(), randomBytes(8).toString("hex"), randomInt(1e9));
        }}
        console.log(new Date().toISOString(), new Date(0).getTime(), new Date() instanceof Date);
        const began = Date.now();
        setTimeout(() => {{
          console.log(Date.now() - began);
          while (Date.now() < began + 50);
        }}, 20);"""
    printed = subprocess.run([need_program("node"), "-e", script], capture_output=True, check=True, text=True).stdout
    first, again, other, *times = printed.splitlines()
    assert first == again
    assert len({*first.split(), *other.split()}) == 8  # only the two uuids are shared
    assert times == ["2030-03-17T17:46:41.250Z 0 true", "20"]


TICKET = """import datetime, os, random, time, uuid


def ticket(seats):
%s
    return %s
"""
BRANCHES = '    if seats > 5:\n        kind = "group"\n    else:\n        kind = "single"'
ONE_LINE = '    kind = "group" if seats %s 5 else "single"'
TICKET_TESTS = """from lib import ticket


def test_group():
    assert "group" in ticket(9)


def test_single():
    assert "single" in ticket(2)
"""


def refactored(tmp_path, venv, old, new, tests=TICKET_TESTS):
    return reviewed(tmp_path, venv, {"lib.py": old, "tests/test_it.py": tests}, {"lib.py": new}, "--mutants", "6")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stamp", "operator", "ships"),
    [
        pytest.param("{datetime.datetime.now()} {uuid.uuid4()}", ">", True, id="stopped"),
        exhaustive("{datetime.datetime.now()} {uuid.uuid4()}", ">=", False, id="stopped, and a moved bound"),
        exhaustive("{os.getpid()} {time.perf_counter()}", ">", True, id="learnt"),
        exhaustive("{os.getpid()} {time.perf_counter()}", ">=", False, id="learnt, and a moved bound"),
    ],
)
def test_what_stands_beside_a_stamp_is_compared(tmp_path, venv, stamp, operator, ships):
    result = f'f"{stamp} {{kind}}"'
    verdict = refactored(tmp_path, venv, TICKET % (BRANCHES, result), TICKET % (ONE_LINE % operator, result))
    assert (verdict["kind"], verdict["warnings"]) == ("refactor" if ships else None, [])
    assert ships or "5)` gave" in row(verdict, "no-red-test")["detail"]


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.parametrize(("draw", "ships"), [("random.randrange(1, 7)", True), ("random.randrange(1, 6)", False)])
def test_another_bound_of_a_draw_is_no_refactoring(tmp_path, venv, draw, ships):
    code = "import random\n\n\ndef roll(bonus):\n    return %s + bonus\n"
    tests = "from lib import roll\n\n\ndef test_it():\n    assert 10 < roll(10) < 17\n"
    verdict = refactored(tmp_path, venv, code % "random.randint(1, 6)", code % draw, tests)
    assert (verdict["kind"] == "refactor") == ships


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_test_that_needs_time_to_pass_gets_the_real_clock(tmp_path, venv):
    tests = TICKET_TESTS + "\n\ndef test_order():\n    assert ticket(1)[1] < ticket(1)[1]\n"
    result = "(kind, time.time_ns())"
    verdict = refactored(tmp_path, venv, TICKET % (BRANCHES, result), TICKET % (ONE_LINE % ">", result), tests)
    assert verdict["kind"] == "refactor"
    assert json.loads((verdict["project"].folder / "evidence/nearby.json").read_text()).get("clock") is None


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_fix_whose_result_holds_the_time_is_compared(tmp_path, venv):
    old, new = (TICKET % (ONE_LINE % operator, 'f"{time.time()}/{uuid.uuid4()}/{kind}"') for operator in ("<", ">"))
    verdict = reviewed(tmp_path, venv, {"lib.py": old}, {"lib.py": new, "tests/test_it.py": TICKET_TESTS}, "--strict")
    assert (verdict["verdict"], verdict["behaviour"]["unsteady"]) == ("ship", 0)
    assert verdict["behaviour"]["changed"]


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.parametrize(("operator", "ships"), [(">", True), (">=", False)])
def test_a_refactoring_in_javascript(tmp_path, venv, operator, ships):
    need_program("node")
    code = """const { randomUUID } = require("node:crypto");
function ticket(seats) {
  %s
  return [new Date().toISOString(), randomUUID(), Math.random(), kind].join("/");
}
module.exports = { ticket };
"""
    tests = """const { ticket } = require("./lib.js");
test("group", () => assert.match(ticket(9), /group/));
test("single", () => assert.match(ticket(2), /single/));
"""
    old = code % 'let kind = "single";\n  if (seats > 5) kind = "group";'
    new = code % f'const kind = seats {operator} 5 ? "group" : "single";'
    before = {"package.json": '{"scripts": {"test": "node --test"}}', "lib.js": old, "it.test.js": NODE + tests}
    verdict = reviewed(tmp_path, venv, before, {"lib.js": new}, "--mutants", "6", runner="node")
    assert (verdict["kind"] == "refactor", verdict["behaviour"]["unsteady"]) == (ships, 0)


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_result_that_cannot_be_read_proves_no_refactoring(tmp_path, venv):
    code = """class Kind:
    def __init__(self, name):
        self._is = lambda other: other == name

    def __eq__(self, other):
        return self._is(other)


def ticket(seats):
%s
    return Kind(kind)
"""
    tests = TICKET_TESTS.replace('"group" in ticket(9)', 'ticket(9) == "group"')
    tests = tests.replace('"single" in ticket(2)', 'ticket(2) == "single"')
    verdict = refactored(tmp_path, venv, code % BRANCHES, code % (ONE_LINE % ">"), tests)
    assert (verdict["kind"], verdict["behaviour"]["changed"]) == (None, 0)
    assert "cannot compare" in row(verdict, "inconclusive")["detail"]
