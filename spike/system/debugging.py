"""`SPIKE_DEBUG=1`: a line on stderr for every command that spike starts."""

import os
import shlex
import sys
import time
from typing import Any

from spike.model.text import one_line
from spike.system.machine import masker_for


def log_commands() -> None:
    began, masker = time.monotonic(), masker_for({})

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "subprocess.Popen":
            command = one_line(masker.text(shlex.join(map(os.fsdecode, arguments[1]))), sys.maxsize)
            os.write(2, f"spike: {time.monotonic() - began:.3f}s $ {command}\n".encode())

    sys.addaudithook(hear)
