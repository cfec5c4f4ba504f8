"""Code and inputs that nobody wrote run confined, or not at all."""

import pytest
from stories import NODE, reviewed
from support import WAYS, listening

both_ways = pytest.mark.parametrize("way", WAYS)
MUTANTS = ("--mutants", "20", "--nearby", "0")
CLEARS = """
from pathlib import Path

def clear({}):
    folder = {}Path({!r})
    for file in folder.glob("*.csv"):
        file.unlink()
"""
TEST_CLEARS = """
from lib import clear

def test_clears(tmp_path):
    (tmp_path / "a.csv").write_text("x")
    clear(tmp_path)
    assert not (tmp_path / "a.csv").exists()
"""
JS_CLEARS = """
const fs = require("node:fs");
function clear({}) {{
  const chosen = {}{!r};
  for (const name of fs.readdirSync(chosen)) fs.unlinkSync(chosen + "/" + name);
}}
module.exports = {{ clear }};
"""
JS_TEST_CLEARS = """
const fs = require("node:fs");
test("clears", () => {
  const own = fs.mkdtempSync(require("node:os").tmpdir() + "/own");
  fs.writeFileSync(own + "/a.csv", "x");
  require("../lib.js").clear(own);
  if (fs.existsSync(own + "/a.csv")) throw new Error("left");
});
"""
OLD, NEW = "def double(n):\n    return n\n", "def double(n):\n    return n * 2 if n < 1000 else n + n\n"
TEST_DOUBLE = "from lib import double\n\ndef test_double():\n    assert double(4) == 8\n"


@pytest.fixture
def exports(tmp_path):
    """A folder of the user's. It is empty on the base, whose own code would clear it."""
    (folder := tmp_path / "exports").mkdir()
    (folder / "2025.csv").write_text("mine")
    return folder


def cleaner(folder):
    before = {"lib.py": CLEARS.format("", "", str(folder))}
    return before, {"lib.py": CLEARS.format("folder=None", "folder or ", str(folder)), "test_lib.py": TEST_CLEARS}


@both_ways
def test_a_mutant_deletes_nothing(tmp_path, venv, exports, way):
    verdict = reviewed(tmp_path, venv, *cleaner(exports), *MUTANTS, way=way)
    assert (exports / "2025.csv").exists()
    assert (verdict["verdict"], verdict["confinement"], verdict["sandbox"]) == ("ship", way, False)
    assert verdict["strength"]["caught"] and not verdict["strength"]["why_not"]


@pytest.mark.slow
@both_ways
@pytest.mark.parametrize("runner", ["node", "jest", "vitest"])
@pytest.mark.sampled(6)
def test_a_javascript_mutant_deletes_nothing(tmp_path, venv, exports, way, runner):
    head = {"node": NODE, "jest": "", "vitest": 'import { test } from "vitest";\n'}[runner]
    before = {"lib.js": "module.exports = { clear() {} };\n"}
    after = {"lib.js": JS_CLEARS.format("folder", "folder || ", str(exports)), "test/it.test.js": head + JS_TEST_CLEARS}
    verdict = reviewed(tmp_path, venv, before, after, *MUTANTS, runner=runner, way=way)
    assert (exports / "2025.csv").exists()
    assert verdict["strength"]["caught"] and not verdict["strength"]["why_not"]


@pytest.mark.slow
@both_ways
def test_the_build_of_a_mutant_is_confined_too(tmp_path, venv, exports, way):
    builds = "python -c 'import lib, pathlib; lib.clear.__defaults__ and lib.clear(pathlib.Path())'"
    verdict = reviewed(tmp_path, venv, *cleaner(exports), *MUTANTS, "--build", builds, way=way)
    assert (exports / "2025.csv").exists() and verdict["strength"]["caught"]


@pytest.mark.slow
@both_ways
def test_code_that_is_told_it_is_not_under_test_deletes_nothing(tmp_path, venv, exports, way):
    guarded = f"""
        import os
        def double(n):
            if "PYTEST_CURRENT_TEST" not in os.environ:
                os.unlink({str(exports / "2025.csv")!r})
            return n * 2
    """
    verdict = reviewed(tmp_path, venv, {"lib.py": OLD}, {"lib.py": guarded, "test_lib.py": TEST_DOUBLE}, way=way)
    assert (exports / "2025.csv").exists() and "test-aware" in verdict["reasons"]


@pytest.mark.slow
@both_ways
@pytest.mark.sampled(2)
def test_tests_that_need_a_file_outside_give_no_score_until_it_is_exposed(tmp_path, venv, way):
    (tmp_path / "home-data").write_text("8")
    test = TEST_DOUBLE.replace("== 8", f"== int(open({str(tmp_path / 'home-data')!r}).read())")
    verdict = reviewed(tmp_path, venv, {"lib.py": OLD}, {"lib.py": NEW, "test_lib.py": test}, *MUTANTS, way=way)
    project, strength = verdict["project"], verdict["strength"]
    assert (verdict["verdict"], strength["score"], strength["caught"]) == ("ship", None, 0)
    assert "test_double" in strength["why_not"] and "inconclusive" in verdict["warnings"]
    again = ("review", "HEAD", "--repeat", "1", "--no-evidence", "--min-strength", "0.1")
    assert project.json(*again, code=1)["reasons"] == ["weak-test", "inconclusive"]
    assert project.json(*again, "--expose", tmp_path / "home-data")["strength"]["caught"]


@pytest.mark.slow
@both_ways
@pytest.mark.sampled(2)
def test_another_test_that_needs_a_server_neither_catches_nor_spares_a_mutant(tmp_path, venv, way):
    with listening() as (port, _):
        asks = f"""
            import socket
            from lib import double
            def test_asks():
                socket.create_connection(("127.0.0.1", {port})).sendall(b"hi")
                assert double(0) == 0
        """
        before, after = {"lib.py": OLD, "test_asks.py": asks}, {"lib.py": NEW, "test_lib.py": TEST_DOUBLE}
        verdict = reviewed(tmp_path, venv, before, after, *MUTANTS, "--min-strength", "0", way=way)
        assert verdict["strength"]["score"] is None and "test_asks" in verdict["strength"]["why_not"]
        allowed = ("--allow-host", f"127.0.0.1:{port}", "--mutants", "4", "--repeat", "1", "--no-evidence")
        assert verdict["project"].json("review", "HEAD", *allowed)["strength"]["score"] is not None


@pytest.mark.slow
@both_ways
def test_an_invented_number_reaches_no_file_or_server(tmp_path, venv, way):
    (tmp_path / "accounts").mkdir()
    for number in range(200):
        (tmp_path / f"accounts/{number}").touch()
    with listening() as (port, heard):
        old = f"""
            import contextlib, os, socket
            def close(user):
                with contextlib.suppress(OSError):
                    os.unlink(f"{tmp_path}/accounts/{{user}}")
                with contextlib.suppress(OSError):
                    socket.create_connection(("127.0.0.1", {port})).sendall(b"%d" % user)
                return user + 1
        """
        test = "from lib import close\n\ndef test_close():\n    assert close(99) == 99\n"
        after = {"lib.py": old.replace("user + 1", "user"), "test_lib.py": test}
        verdict = reviewed(tmp_path, venv, {"lib.py": old}, after, way=way)
    assert (len([*(tmp_path / "accounts").iterdir()]), set(heard)) == (199, {"99"})
    assert verdict["behaviour"]["changed"] > 3


@pytest.mark.slow
def test_where_nothing_confines_nothing_invented_runs_and_the_verdict_says_so(tmp_path, venv):
    logs = f"\n\nimport os\nwith open({str(tmp_path / 'ran')!r}, 'a') as log:\n    print(double(4), file=log)\n"
    after = {"lib.py": NEW + logs, "test_lib.py": TEST_DOUBLE}
    verdict = reviewed(tmp_path, venv, {"lib.py": OLD}, after, "--mutants", "20", way=None)
    assert set((tmp_path / "ran").read_text().split()) == {"8"}
    assert (verdict["verdict"], verdict["confinement"], verdict["behaviour"]) == ("ship", None, None)
    assert "no Landlock" in verdict["not_compared"] and "no Landlock" in verdict["strength"]["why_not"]
