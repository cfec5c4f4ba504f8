"""Signing with a key that has a passphrase."""

import os
import pty
import select
import subprocess

import pytest
from support import SPIKE, need_program

pytestmark = pytest.mark.slow


def test_a_passphrase_is_asked_for_on_the_terminal_though_there_is_a_display(shipped):
    shipped.run(need_program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "open sesame", "-f", "../key", code=0)
    shipped.env |= {"DISPLAY": ":0", "SSH_ASKPASS": str(shipped.home / "not-installed"), "TERM": "xterm"}
    signing = (need_program("setsid"), "--wait", SPIKE, "verdict", "--sign", "../key")
    assert "ssh-add" in shipped.run(*signing, code=64).stderr

    ours, theirs = pty.openpty()
    ends = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen([signing[0], "--ctty", *signing[1:]], cwd=shipped.root, env=shipped.env, **ends) as command:
        shown = b""
        while command.poll() is None:
            shown += os.read(ours, 4096) if select.select([ours], [], [], 0.1)[0] else b""
            if b"Enter passphrase" in shown and shown.endswith(b": "):
                shown = b""
                os.write(ours, b"open sesame\n")
    for end in (ours, theirs):
        os.close(end)
    assert command.returncode == 0, shown
    assert shipped.json("replay", shipped.bundle, "--no-run")["signer"].startswith("SHA256:")
