"""Runs spike, and kills it with SIGKILL just before its Nth act that changes anything: `crash.py N ARGUMENTS...`."""

import os
import signal
import sys

from spike.__main__ import main

ACTS = ("os.rename", "os.mkdir", "os.remove", "os.truncate", "subprocess.Popen", "fcntl.flock")
remaining = int(sys.argv.pop(1))
seen = 0


def count(event, arguments):
    global seen
    if event in ACTS or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
        if "__pycache__" in str(arguments[0]) or (event == "os.remove" and arguments[1] not in (None, -1)):
            return
        seen += 1
        if seen == remaining:
            os.kill(os.getpid(), signal.SIGKILL)


sys.addaudithook(count)
code = main()
print(f"\nacts {seen}", file=sys.stderr)
sys.exit(code)
