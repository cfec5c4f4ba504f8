"""After `kill -9` of spike, or of a caller of its API, nothing that they started lives on."""

import subprocess
import sys

import psutil
import pytest
from support import FIXED, PINNED, TEST, TEST_FILE, is_running, wait_until

# It leaves the process tree, the session and its variables behind, and then the test hangs.
HANGS = """
import os, time
if {}:
    os.system("(env -i setsid sleep {} >/dev/null 2>&1 &)")
    time.sleep(600)
"""


def assert_nothing_outlives(process, seconds):
    """`seconds`: what the runaway `sleep` was given, by which it is found."""

    def runaways():
        return [p.pid for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", seconds]]

    started = []
    try:
        started = wait_until(runaways)
        started += [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
        process.kill()
        wait_until(lambda: not any(map(is_running, started)), 20)
    finally:
        process.kill()
        for pid in filter(is_running, started):
            psutil.Process(pid).kill()
        process.communicate()


@pytest.fixture
def seconds(request):
    return f"600.{abs(hash((request.node.nodeid, psutil.Process().pid)))}"


def propose(project, when, seconds):
    (project.root / TEST_FILE).unlink()
    project.commit()
    project.write(TEST_FILE, PINNED)
    project.write("prices.py", FIXED + HANGS.format(when, seconds))


def test_a_review(project, seconds):
    propose(project, True, seconds)
    assert_nothing_outlives(project.spawn("review", "HEAD"), seconds)


def test_a_step(opened, seconds):
    opened.write("prices.py", FIXED + HANGS.format(True, seconds))
    assert_nothing_outlives(opened.spawn("verify"), seconds)


@pytest.mark.slow
def test_the_confined_runs_of_a_review(project, way, seconds):
    propose(project, "'SPIKE_SANDBOX' in os.environ", seconds)
    assert_nothing_outlives(project.spawn("review", "HEAD", "--repeat", "1", "--jobs", "2"), seconds)


@pytest.mark.slow
def test_a_caller_of_the_api(project, seconds):
    propose(project, True, seconds)
    argv = [sys.executable, "-c", "import spike.api; spike.api.review('.', 'HEAD')"]
    assert_nothing_outlives(subprocess.Popen(argv, cwd=project.root, env=project.env), seconds)


@pytest.mark.slow
def test_an_eval(project, way, seconds):
    project.commit()
    agent = f'[agents.mine]\ncommand = ["sh", "-c", "(env -i setsid sleep {seconds} &); sleep 600"]\n'
    suite = project.write("../suite.toml", f'{agent}[[cases]]\nid = "a"\nrepo = "repo"\ntest = "{TEST}"\n')
    assert_nothing_outlives(project.spawn("eval", suite, "--out", "../out"), seconds)
