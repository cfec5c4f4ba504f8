"""A replay runs a colleague's code confined, and what the sandbox withholds is never a dispute."""

import os
import sys

import pytest
from messages import CANNOT_RUN_HERE
from support import FIXED, PINNED, TEST_FILE, listening, need_sandbox, said


def bundle_of(project, first_line, *options):
    """The evidence of a review whose test begins with that line."""
    (project.root / TEST_FILE).unlink()
    project.commit()
    project.write(TEST_FILE, "import os, socket\n" + PINNED.replace("    assert", f"    {first_line}\n    assert"))
    project.write("prices.py", FIXED)
    quick = ("--repeat", "1", "--mutants", "0", "--out", "../evidence")
    return project.json("review", "HEAD", *quick, *options)["evidence"]


def nosy_bundle(project):
    bundle = bundle_of(project, f"os.system('cp {project.home}/diary {project.folder}/copied')", "--no-suite")
    project.write("../home/diary", "mine")
    return bundle


@pytest.mark.slow
@pytest.mark.sampled(2)
def test_a_replay_is_confined_and_otherwise_needs_a_yes(project, way):
    bundle, copied = nosy_bundle(project), project.folder / "copied"
    assert project.json("replay", bundle, stdin="n\n")["confinement"] == way
    for answer in ("n\n", "y\n"):  # neither is typed
        assert "--yes" in project.spike("replay", bundle, "--no-sandbox", stdin=answer, code=64).stderr
    assert not copied.exists()


@pytest.mark.slow
@pytest.mark.sampled(2)
def test_the_api_confines_a_replay_unless_told_not_to(project, way):
    bundle = nosy_bundle(project)
    for options, is_copied in (("", False), (", sandbox=False", True)):
        project.run(
            sys.executable, "-c", f"from spike import api; assert api.replay({bundle!r}{options}).ships", code=0
        )
        assert (project.folder / "copied").exists() == is_copied


@pytest.mark.slow
@pytest.mark.parametrize(("typed", "code"), [(b"yes\n", 0), (b"\n", 64)])
def test_a_typed_yes_lets_it_run_unconfined(project, typed, code):
    bundle, (ours, theirs) = nosy_bundle(project), os.openpty()
    os.write(ours, typed)
    with project.spawn("replay", bundle, "--no-sandbox", stdin=theirs) as replay:
        replay.communicate()
    os.close(ours)
    os.close(theirs)
    assert (replay.returncode, (project.folder / "copied").exists()) == (code, code == 0)


@pytest.mark.slow
def test_where_nothing_confines_a_replay_is_refused(project):
    bundle = nosy_bundle(project)
    project.confine_with(None)
    assert "--no-sandbox" in project.spike("replay", bundle, "--yes", code=69).stderr
    assert not (project.folder / "copied").exists()
    project.spike("replay", bundle, "--no-run", code=0)
    project.spike("replay", bundle, "--no-sandbox", "--yes", code=0)


@pytest.mark.slow
@pytest.mark.parametrize("line", ["open({!r}).read()", "assert not os.system('grep -q 2 ' + {!r})"])
@pytest.mark.sampled(2)
def test_a_test_that_needs_a_file_outside_cannot_run_here_until_it_is_exposed(project, way, line):
    rates = project.write("../home/rates", "20").resolve()
    bundle = bundle_of(project, line.format(str(rates)))
    message = said(project.spike("replay", bundle, code=69))
    assert CANNOT_RUN_HERE in message and "--expose" in message and "--no-sandbox" in message
    project.spike("replay", bundle, "--expose", rates, code=0)


@pytest.mark.slow
@pytest.mark.sampled(2)
def test_a_test_that_needs_a_server_cannot_run_here_until_it_is_allowed(project, way):
    with listening() as (port, _):
        bundle = bundle_of(project, f"s = socket.create_connection(('127.0.0.1', {port})); s.send(b'x'); s.recv(4)")
        assert "--allow-host" in said(project.spike("replay", bundle, code=69))
        project.spike("replay", bundle, "--allow-host", f"127.0.0.1:{port}", code=0)


@pytest.mark.slow
@pytest.mark.sampled(2)
def test_a_check_that_cannot_run_confined_is_no_dispute(project, way):
    bundle = bundle_of(project, "pass", "--check", f"cat {project.write('../home/rates', '20')}")
    assert "the check `cat" in said(project.spike("replay", bundle, code=69))


@pytest.mark.slow
def test_nearby_inputs_are_replayed_with_the_recorded_hash_seed(project):
    need_sandbox()
    (project.root / TEST_FILE).unlink()
    project.write("codes.py", "def code(text):\n    return None\n")
    project.commit()
    project.write("codes.py", "def code(text):\n    return hash(text)\n")
    project.write(TEST_FILE, 'from codes import code\n\n\ndef test_code():\n    assert code("abc") != None\n')
    project.env["PYTHONHASHSEED"] = "7"
    quick = ("--repeat", "1", "--mutants", "0", "--nearby", "2", "--no-suite", "--out", "../evidence")
    verdict = project.json("review", "HEAD", *quick)
    assert verdict["behaviour"]["changed"]
    del project.env["PYTHONHASHSEED"]
    assert project.json("replay", verdict["evidence"])["deviations"] == []
