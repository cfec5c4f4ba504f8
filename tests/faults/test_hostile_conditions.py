import os
import pty
import resource
import select
import signal
import subprocess
import time

import pytest
from support import FIXED, SPIKE, is_running, wait_until, when_blank


def ends(project):
    return [record for record in project.json("log")["records"] if record["kind"] == "end"]


@pytest.mark.slow
def test_sixteen_verifies_at_once(opened):
    steps = [opened.spawn("verify", "--", "sh", "-c", f"echo {n} | tee f{n}; exit {n}") for n in range(16)]
    assert [(step.communicate()[0], step.returncode) for step in steps] == [(b"%d\n" % n, n) for n in range(16)]
    log, kept = opened.json("log"), opened.state("log").with_name("kept")
    assert (log["faults"], [step["step"] for step in log["steps"]]) == ([], list(range(1, 17)))
    assert all(step["command"][-1].endswith(f"exit {step['exit']}") for step in log["steps"])
    assert all((kept / end["stdout"]["kept"]).read_text() == f"{end['exit']}\n" for end in ends(opened))


@pytest.mark.slow
def test_a_verdict_during_a_running_step(opened):
    opened.edit(FIXED)
    with opened.spawn("verify", "--", "sh", "-c", "echo in; read reply", stdin=subprocess.PIPE) as step:
        step.stdout.readline()
        verdict = opened.ships()
        step.communicate(b"go\n")
    assert (verdict["warnings"], step.returncode) == (["interrupted-step"], 0)
    assert opened.verdict() == verdict
    opened.spike("replay", verdict["evidence"], "--no-run", code=0)


@pytest.mark.installed
def test_a_torn_last_record_is_an_interrupted_step(opened):
    opened.edit(FIXED)
    with open(opened.state("log"), "ab") as log:
        log.write(b'{"format":1,"seq":3,"kind":"beg')
    assert opened.ships()["warnings"] == ["interrupted-step"]


@pytest.mark.parametrize(
    ("command", "size"), [(["verify", "--", "true"], 600), (["verdict"], 100), (["verdict"], 9000)]
)
def test_a_write_that_fails_is_74_and_never_a_verdict(opened, command, size):
    opened.edit(FIXED)
    with opened.spawn(*command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))) as process:
        printed, said = process.communicate()
    assert (process.returncode, printed) == (74, b""), said
    assert (opened.json("status")["state"], opened.json("log")["faults"]) == ("open", [])
    assert not (opened.root / "evidence").exists()


def in_own_mounts(project, script):
    if project.run("unshare", "-rm", "true").returncode if os.path.exists("/usr/bin/unshare") else True:
        pytest.skip("this machine gives no mount namespace")
    return project.run("unshare", "-rm", "sh", "-c", script)


@pytest.mark.slow
def test_a_really_full_disk(opened):
    opened.edit(FIXED)
    for size in ("64k", "300k", "900k"):
        done = in_own_mounts(opened, f'mount -t tmpfs -o size={size} none "$TMPDIR" && spike verdict')
        assert (done.returncode, done.stdout) == (74, ""), done.stderr
    opened.ships()


def test_verify_with_a_read_only_git_folder(opened):
    opened.write("prices.py", FIXED)
    done = in_own_mounts(opened, "mount --bind -o ro .git .git && ! touch .git/x 2>/dev/null && spike verify")
    assert (done.returncode, ends(opened)[0]["result"]) == (0, "green")


@pytest.mark.parametrize("to_group", [True, False])
def test_ctrl_c_is_130_and_not_a_test_failure(opened, to_group):
    opened.write(
        "prices.py", when_blank("open('../pid', 'w').write(str(os.getpid()))\ntime.sleep(300)", "import os, time\n")
    )
    with opened.spawn("verify", start_new_session=True) as step:
        pid = wait_until(lambda: (opened.folder / "pid").exists() and opened.read("../pid"))
        (os.killpg if to_group else os.kill)(step.pid, signal.SIGINT)
        said = step.communicate()[1]
    assert (step.returncode, is_running(pid), b"test-failing" in said) == (130, False, False)
    assert [(s["result"], s["counts"]) for s in opened.json("log")["steps"]] == [("interrupted", False)]


def test_ctrl_c_during_a_verdict_leaves_the_spike_open(opened):
    opened.write("prices.py", when_blank("open(os.path.expanduser('~/in'), 'w')\ntime.sleep(300)", "import os, time\n"))
    with opened.spawn("verdict") as verdict:
        wait_until((opened.home / "in").exists)
        verdict.send_signal(signal.SIGINT)
        assert (verdict.communicate()[0], verdict.returncode) == (b"", 130)
    assert (opened.json("status")["state"], list((opened.folder / "tmp").iterdir())) == ("open", [])


def test_a_reader_that_leaves_early_loses_no_record(opened):
    assert opened.run("sh", "-c", "spike verify -- sh -c 'seq 300000; exit 5' 2>&1 | head -1").stdout == "1\n"
    [end] = ends(opened)
    assert (end["exit"], end["stdout"]["size"]) == (5, 1988895)
    kept = (opened.state("log").with_name("kept") / end["stdout"]["kept"]).read_bytes()
    assert (kept[:4], kept[-7:], len(kept) < 600_000) == (b"1\n2\n", b"300000\n", True)


def test_a_background_child_that_keeps_the_pipe_open_does_not_hold_the_step(opened):
    pid = opened.verify("sh", "-c", "sleep 300 & echo $!", code=0).stdout
    assert is_running(pid)
    os.kill(int(pid), signal.SIGKILL)


def test_colour_and_pdb_on_a_real_terminal(opened):
    opened.write("prices.py", when_blank("breakpoint()\nreturn 0"))
    pid, terminal = pty.fork()
    if pid == 0:
        os.chdir(opened.root)
        os.execve(SPIKE, [SPIKE, "verify", "--full"], opened.env | {"TERM": "xterm"})
    screen = b""

    def expect(text):
        nonlocal screen
        until = time.monotonic() + 60
        while text not in screen:
            assert time.monotonic() < until, screen
            if select.select([terminal], [], [], 0.1)[0]:
                screen += os.read(terminal, 4096)

    expect(b"(Pdb)")
    os.write(terminal, b"p 6 * 7007\n")
    expect(b"42042")
    os.write(terminal, b"c\n")
    expect(b"next: spike verdict")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 0
    os.close(terminal)
    assert b"\x1b[1m1 passed" in screen
    assert b"\r\r\n" not in screen
