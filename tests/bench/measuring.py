"""Timing commands, and the tools that spike is compared with."""

import os
import subprocess
import sys
import time
from statistics import median

from support import TOOLS

RIVALS = TOOLS / "bench/env"


def rival(name):
    if not (RIVALS / "bin" / name).exists():
        subprocess.run([sys.executable, "-m", "venv", RIVALS], check=True)
        subprocess.run(
            [RIVALS / "bin/pip", "install", "-q", "in-toto", "red-green-proof", "pytest", "mutmut", "cosmic-ray"],
            check=True,
        )
    return RIVALS / "bin" / name


def measure(project, *argv, stdin=b""):
    """Seconds, and the peak resident MB of the largest process."""
    began = time.perf_counter()
    quiet = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    child = subprocess.Popen(argv, cwd=project.root, env=project.env, **quiet)
    with child.stdin:
        child.stdin.write(stdin)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = status
    assert status == 0, f"{argv} exited {os.waitstatus_to_exitcode(status)}"
    return time.perf_counter() - began, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def side_by_side(rounds, *timers):
    """Medians of alternating runs, after one round to warm up."""
    return [
        median(column[1:]) for column in zip(*([timer() for timer in timers] for _ in range(rounds + 1)), strict=True)
    ]


def verdict_on(what, ours, theirs, most):
    met = "met" if ours <= most * theirs else "MISSED"
    return f"{what}: {ours:.3f}s against {theirs:.3f}s = {ours / theirs:.2f}x (at most {most}x: {met})"


def add_files(project, count):
    for number in range(count):
        project.write(f"data/{number // 100}/{number}.txt", f"line {number}\n" * 80)
