"""Ending a command must not let it take one more step."""

import os

from spike.system.processes import run_unattended


def test_a_shell_is_ended_before_the_child_that_it_waits_for(tmp_path):
    script = "for n in $(seq 150); do sh -c 'sleep 60; : >woke' & done; sleep 1"
    run_unattended(["sh", "-c", script], tmp_path, os.environ, 30)
    assert not (tmp_path / "woke").exists()
