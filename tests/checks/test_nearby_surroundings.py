"""Nearby inputs work whatever a test keeps running or fakes: threads, connections, the file system, concurrency."""

import pytest
from nearby_stories import shown_inputs
from stories import NODE, reviewed

OLD, NEW = "def f(n):\n    return n // 2\n", "def f(n):\n    return (n + 1) // 2\n"
HEAD = """\
import os, sqlite3, sys, unittest
from concurrent.futures import ThreadPoolExecutor
from lib import f

def started_pool():
    pool = ThreadPoolExecutor(1)
    pool.submit(int).result()
    return pool
"""
A_POOL_OF_THE_MODULE = """
import pytest

@pytest.fixture(scope="module")
def pool():
    with started_pool() as pool:
        yield pool

def test_it(pool):
    assert pool.submit(f, 7).result() == 4
"""
A_POOL_MADE_ON_IMPORT = """
POOL = started_pool()

def test_it():
    assert POOL.submit(f, 7).result() == 4
"""
A_POOL_OF_THE_CLASS = """
class T(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.pool = started_pool()
        cls.addClassCleanup(cls.pool.shutdown)

    def test_it(self):
        self.assertEqual(self.pool.submit(f, 7).result(), 4)
"""
A_DATABASE_OF_THE_SESSION = """
import pytest

@pytest.fixture(scope="session")
def db(tmp_path_factory):
    db = sqlite3.connect(tmp_path_factory.mktemp("db") / "db", isolation_level=None)
    db.execute("create table halves (half)")
    yield db
    db.close()

def test_it(db):
    db.execute("insert into halves values (?)", [f(7)])
    assert db.execute("select sum(half) from halves").fetchone()[0] == 4
"""
# As pyfakefs does it: every module that holds the real thing gets the fake.
FAKES_IN_EVERY_MODULE = """
import pytest

@pytest.fixture(scope="module")
def fakes():
    real = (os.write, os.fork, os.pipe)
    with pytest.MonkeyPatch.context() as patch:
        for module in [module for module in list(sys.modules.values()) if module not in (os, sys.modules["posix"])]:
            for name, value in list(getattr(module, "__dict__", {}).items()):
                if any(value is function for function in real):
                    patch.setattr(module, name, lambda *arguments: 0)
        yield

def test_it(fakes):
    assert f(7) == 4
"""


def results_after(verdict):
    return {after for _, after in shown_inputs(verdict).values()}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("runner", "test"),
    [
        pytest.param("pytest", A_POOL_OF_THE_MODULE, id="a pool of the module"),
        pytest.param("pytest", A_POOL_MADE_ON_IMPORT, id="a pool made on import"),
        pytest.param("unittest", A_POOL_OF_THE_CLASS, id="a pool of the class"),
        pytest.param("pytest", A_DATABASE_OF_THE_SESSION, id="a database of the session"),
        pytest.param("pytest", FAKES_IN_EVERY_MODULE, id="fakes in every module"),
    ],
)
@pytest.mark.sampled(5)
def test_what_a_python_test_holds_or_fakes(tmp_path, venv, runner, test):
    after = {"lib.py": NEW, "test_it.py": HEAD + test}
    verdict = reviewed(tmp_path, venv, {"lib.py": OLD}, after, "--strict", runner=runner)
    assert verdict["reasons"] == [], verdict["rules"]
    assert {"2", "3", "7"} <= results_after(verdict)  # for 3, 6 and 14


JS = "exports.f = (n) => Math.%s(n / 2);\n"
AT_ONCE = """
const { describe, it } = require("node:test");
describe("f", { concurrency: true }, () => {
  for (const [n, half] of [[7, 4], [21, 11]]) {
    it(`halves ${n}`, async () => {
      await new Promise((resolve) => setTimeout(resolve, n % 3));
      assert.equal(f(n), half);
    });
  }
});
"""
WITH_A_CALLBACK = """
test("it", (t, done) => {
  setTimeout(() => {
    assert.equal(f(7), 4);
    done();
  }, 1);
});
"""
WITH_A_FAKE_FILE_SYSTEM = """
test("it", (t) => {
  const fs = require("node:fs");
  const fakes = ["appendFileSync", "writeFileSync", "writeSync"].map((name) => t.mock.method(fs, name, () => 0));
  assert.equal(f(7), 4);
  assert.ok(fakes.every((fake) => fake.mock.callCount() === 0));
});
"""
A_TABLE_AT_ONCE = """
test.concurrent.each([[7, 4], [21, 11]])("halves %i", async (n, half) => {
  await null;
  expect(f(n)).toBe(half);
});
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("runner", "test"),
    [
        pytest.param("node", NODE + AT_ONCE, id="at once"),
        pytest.param("node", NODE + WITH_A_CALLBACK, id="with a callback"),
        pytest.param("node", NODE + WITH_A_FAKE_FILE_SYSTEM, id="with a fake file system"),
        pytest.param("jest", A_TABLE_AT_ONCE, id="a table at once"),
    ],
)
@pytest.mark.sampled(4)
def test_what_a_javascript_test_waits_for_or_fakes(tmp_path, venv, runner, test):
    after = {"lib.js": JS % "ceil", "it.test.js": 'const { f } = require("./lib.js");\n' + test}
    verdict = reviewed(tmp_path, venv, {"lib.js": JS % "floor"}, after, runner=runner)
    assert (verdict["reasons"], verdict["warnings"]) == ([], []), verdict["rules"]
    assert shown_inputs(verdict)["f(3)"] == ("1", "2")
