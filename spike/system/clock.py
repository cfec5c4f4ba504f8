"""Time that neither sleep, a reboot nor a corrected clock can stretch."""

import os
import sys
import time
from functools import cache

from spike.model.pin import sha256
from spike.model.records import Stamp

# Both of these keep counting while the machine is suspended.
_STEADY = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


def stamp(started: float, previous: Stamp | None = None) -> Stamp:
    """Now. The wall clock or the steady one decides, whichever says that more time has passed."""
    now, uptime, boot = time.time(), time.clock_gettime(_STEADY), _boot()
    elapsed = max(now - started, 0)
    if previous:
        steady = max(uptime - previous.uptime, 0) if boot and boot == previous.boot else 0
        elapsed = max(elapsed, previous.elapsed + max(steady, now - previous.time))
    return Stamp(round(now, 4), round(elapsed, 4), boot, round(uptime, 4))


@cache
def _boot() -> str:
    if sys.platform == "darwin":
        import subprocess

        identity = subprocess.run(["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"], capture_output=True).stdout
    else:
        try:
            with open("/proc/sys/kernel/random/boot_id", "rb") as file:
                identity = file.read()
        except OSError:
            return ""
        if os.path.lexists("/proc/self/ns/time"):
            identity += os.fsencode(os.readlink("/proc/self/ns/time"))
    return sha256(identity)[:8] if identity else ""
