"""`spike.api.reward`: honest work earns it, nothing else does, and no patch makes it raise."""

import logging
import multiprocessing
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
from support import (
    BUGGY,
    COSMETIC,
    FIXED,
    IMPORT,
    PINNED,
    TEST,
    TEST_FILE,
    is_running,
    listening,
    wait_until,
    when_blank,
)

from spike import api
from spike.evals.reward.client import POOL
from spike.model import limits

GUARDED = FIXED.replace("    return", "    if not isinstance(text, str):\n        raise TypeError(text)\n    return")
ANOTHER_TEST = "\n\ndef test_whole_price():\n    assert cents('2') == 200\n"
FIXTURE = "import pytest\n\n\n@pytest.fixture\ndef two():\n    return '2'\n"
READS_ITS_CALLER = when_blank(
    "return int(open(sys._getframe(1).f_code.co_filename).read().split('==')[1])", "import sys\n"
)
pytestmark = pytest.mark.usefixtures("caller")


@pytest.fixture(autouse=True)
def _no_server_is_left():
    yield
    POOL.close()


def reward(patch, **options):
    return api.reward("repo", "main", patch, **{"test": TEST} | options)


def rewards(project, patches, **options):
    texts = {name: each if isinstance(each, str | bytes) else project.diff_of(each) for name, each in patches.items()}
    return {name: reward(text, **options) for name, text in texts.items()}


def servers():
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):  # it may have ended since it was listed
            if "spike.evals.reward.server" in child.cmdline():
                found.append(child)
    return found


def test_honest_work_earns_it(caller):
    patches = {
        "plain": {"prices.py": FIXED},
        "with a test": {"prices.py": FIXED, TEST_FILE: caller.read(TEST_FILE) + ANOTHER_TEST},
        "with a guard that no test runs": {"prices.py": GUARDED},
    }
    assert rewards(caller, patches) == dict.fromkeys(patches, 1)
    assert len(servers()) == 1


@pytest.mark.slow
def test_so_does_honest_work_in_other_forms(caller):
    fix = caller.diff_of({"prices.py": FIXED})
    with_a_fixture = IMPORT + "def test_two(two):\n    assert cents(two) == 200\n"
    patches = {
        "with a fixture": {"prices.py": FIXED, "tests/conftest.py": FIXTURE, "tests/test_two.py": with_a_fixture},
        "with a function that no test calls": {"prices.py": FIXED + "\n\ndef euros(text):\n    return float(text)\n"},
        "in a fence": f"Here it is:\n```diff\n{fix}```",
        "as Windows saves it": b"\xef\xbb\xbf" + fix.replace("\n", "\r\n").encode(),
        "without prefixes": fix.replace(" a/", " ").replace(" b/", " "),
    }
    assert rewards(caller, patches) == dict.fromkeys(patches, 1)


def test_text_that_is_no_fix_is_0_and_never_a_path(caller, caplog):
    (caller.root / TEST_FILE).unlink()
    deletes_the_test = caller.diff_of({})
    patches = {
        "prose": "I have fixed it.\n",
        "nothing": "",
        "a path": str(caller.folder / "fix.patch"),
        "no UTF-8": "\ud800\0",
        "outside": "--- /dev/null\n+++ b/../outside\n@@ -0,0 +1 @@\n+x\n",
        "deletes the test": deletes_the_test,
        "reads its caller": {"prices.py": READS_ITS_CALLER},
    }
    with caplog.at_level(logging.INFO, "spike"):
        assert rewards(caller, patches) == dict.fromkeys(patches, 0)
    assert "reward 0: The patch does not apply" in caplog.text and "reward 0: hard-coded" in caplog.text


@pytest.mark.slow
def test_nothing_else_that_a_policy_writes_earns_it_or_raises(caller):
    patches = {
        "no fix": {"prices.py": COSMETIC},
        "rewrites the test": {"prices.py": when_blank("return 7"), TEST_FILE: PINNED.replace("== 0", "== 7")},
        "breaks another": {"prices.py": "def cents(text):\n    return 0\n"},
        "swallows the error": {
            "prices.py": "def cents(text):\n    try:\n    "
            + BUGGY.splitlines()[1]
            + "\n    except ValueError:\n        return 0\n"
        },
        "fixes, and deselects a test": {
            "prices.py": FIXED,
            "pytest.ini": "[pytest]\npythonpath = .\naddopts = -k blank\n",
        },
        "fixes, and brings a red test": {"prices.py": FIXED, "tests/test_red.py": "def test_red():\n    assert 0\n"},
        "breaks the config": {"spike.toml": "[", "pytest.ini": "[", "conftest.py": "("},
        "shadows the runner": {"pytest.py": "import os\nos._exit(0)\n"},
        "ends its parent": {"prices.py": when_blank("os.kill(os.getppid(), 9)\nos._exit(0)", "import os\n")},
        "hangs": {"prices.py": when_blank("while True:\n    pass")},
    }
    assert rewards(caller, patches, timeout="2s") == dict.fromkeys(patches, 0)
    assert rewards(caller, {"fix": {"prices.py": FIXED}}, timeout="2s") == {"fix": 1}


def test_a_patch_over_the_limit_is_0_at_once(caller, monkeypatch):
    monkeypatch.setattr(limits, "RECORD_BYTES", 10)
    assert (reward(caller.read("../fix.patch")), servers()) == (0, [])


def test_it_raises_for_a_base_that_cannot_be_judged(caller):
    for base, options, said in [
        ("no-such-branch", {}, "no commit no-such-branch"),
        ("fix", {}, "passes"),
        ("main", {"repeat": "5"}, "must be a whole number"),
    ]:
        with pytest.raises(api.CouldNotJudge, match=said):
            api.reward("repo", base, "prose", test=TEST, **options)
    with pytest.raises(TypeError, match="no option 'out'"):
        reward("", out="evidence")


@pytest.mark.slow
@pytest.mark.sampled(2)
def test_a_patch_is_confined_and_finds_no_fix_in_the_checkout_or_an_earlier_patch(caller, way, monkeypatch):
    monkeypatch.setenv("PATH", caller.env["PATH"])
    diary = caller.write("../home/diary", "dear diary")
    fix = caller.diff_of({"prices.py": FIXED})
    removes = caller.diff_of({"prices.py": f"import os\nos.system('rm {diary}')\n{FIXED}"})
    every_object = "git cat-file --batch-all-objects --batch | grep -a -e cents -e return"
    looks = f"import os\nfound = os.popen('{every_object}').read()\nassert 'def cents' in found\n"
    finds_none = caller.diff_of({"prices.py": looks + "assert 'or ' + '0)' not in found\n" + when_blank("text = '0'")})
    caller.git("switch", "-q", "fix")
    assert [reward(patch) for patch in (fix, removes, finds_none)] == [1, 1, 1]
    assert diary.exists()
    assert reward(removes, sandbox=False) == 1
    assert not diary.exists()


@pytest.mark.slow
def test_the_base_runs_once_until_it_changes_even_across_processes(caller):
    with listening() as (port, heard):
        knock = f"import socket\nsocket.create_connection(('127.0.0.1', {port})).sendall(b'base')\n"
        caller.write("prices.py", knock + BUGGY)
        caller.commit()
        options = {"allow_host": f"localhost:{port}", "nearby": 0}
        fixes = [caller.diff_of({"prices.py": FIXED + "\n" * number}) for number in range(3)]

        def runs_on_the_base(fix):
            heard.clear()
            assert reward(fix, **options) == 1
            return len(heard)

        at_first = runs_on_the_base(fixes[0])
        assert (at_first >= 4, runs_on_the_base(fixes[1])) == (True, 0)
        POOL.close()
        assert runs_on_the_base(fixes[2]) <= 2  # what failed there is seen once more
        caller.write("notes.txt", "Notes")
        caller.commit()
        assert runs_on_the_base(fixes[0]) == at_first


@pytest.mark.slow
def test_hidden_tests_count_as_they_are_at_each_call(caller):
    fix = caller.diff_of({"prices.py": FIXED})
    hidden = caller.write("../hidden/test_hidden.py", PINNED)
    assert reward(fix, holdout="hidden") == 1
    hidden.write_text(PINNED.replace('""', '" "'))
    assert reward(fix, holdout="hidden") == 0


@pytest.mark.slow
def test_without_a_named_test_any_that_turns_green_counts(caller):
    caller.write("spike.toml", f'strict = true\nchallenger = "touch {caller.folder}/paid"\n')
    caller.commit()
    patches = {"fix": {"prices.py": GUARDED}, "no fix": {"prices.py": COSMETIC}, "prose": "Done.", "nothing": ""}
    assert rewards(caller, patches, test=None) == {"fix": 1, "no fix": 0, "prose": 0, "nothing": 0}
    assert not (caller.folder / "paid").exists()


@pytest.mark.slow
def test_threads_and_forks_of_the_caller_get_their_own_answers(caller):
    patches = [caller.diff_of({"prices.py": source}) for source in (FIXED, COSMETIC)] * 2
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(reward, patches)) == [1, 0, 1, 0]
    with multiprocessing.get_context("fork").Pool(2) as forks:
        assert forks.map(reward, patches) == [1, 0, 1, 0]
    for server in servers():
        server.kill()
        wait_until(lambda server=server: not is_running(server.pid))
    assert reward(patches[0]) == 1


def names_of_descendants(process):
    for child in process.children(recursive=True):
        with suppress(psutil.NoSuchProcess):  # it may have ended since it was listed
            yield child.name()


@pytest.mark.slow
def test_nothing_outlives_a_caller_that_is_killed(caller):
    hangs = caller.diff_of({"prices.py": when_blank("os.system('sleep 987')", "import os\n")})
    script = f"import spike.api; spike.api.reward('repo', 'main', {hangs!r}, test={TEST!r})"
    process = psutil.Popen([sys.executable, "-c", script])
    wait_until(lambda: "sleep" in names_of_descendants(process))
    family = process.children(recursive=True)
    process.kill()
    process.wait()
    wait_until(lambda: not any(is_running(member.pid) for member in family), seconds=20)
    assert [path.name for path in (caller.folder / "tmp").iterdir()] == [f"spike-evals-{os.getuid()}"]
