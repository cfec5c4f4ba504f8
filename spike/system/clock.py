"""Time that neither sleep, a reboot nor a corrected clock can stretch."""

import os
import sys
import time
from functools import cache

from spike.model.pin import sha256
from spike.model.records import Stamp

# Both of these keep counting while the machine is suspended.
_STEADY_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
_DECIMALS = 4
_BOOT_DIGITS = 8


def stamp(started: float, previous: Stamp | None = None) -> Stamp:
    """Read the clocks. The wall clock or the steady one decides, whichever says that more time has passed."""
    now = time.time()
    uptime = time.clock_gettime(_STEADY_CLOCK)
    boot = _boot()
    elapsed = max(now - started, 0)
    if previous:
        # Uptimes can be compared only within one boot.
        by_steady_clock = max(uptime - previous.uptime, 0) if boot and boot == previous.boot else 0
        by_wall_clock = now - previous.time
        elapsed = max(elapsed, previous.elapsed + max(by_steady_clock, by_wall_clock))
    return Stamp(round(now, _DECIMALS), round(elapsed, _DECIMALS), boot, round(uptime, _DECIMALS))


@cache
def _boot() -> str:
    """Return a short name for this boot of the machine, or nothing if it cannot be told."""
    identity = _boot_on_macos() if sys.platform == "darwin" else _boot_on_linux()
    return sha256(identity)[:_BOOT_DIGITS] if identity else ""


def _boot_on_macos() -> bytes:
    import subprocess

    return subprocess.run(["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"], capture_output=True).stdout


def _boot_on_linux() -> bytes:
    try:
        with open("/proc/sys/kernel/random/boot_id", "rb") as file:
            identity = file.read()
    except OSError:
        return b""
    # A container may have a steady clock of its own.
    if os.path.lexists("/proc/self/ns/time"):
        identity += os.fsencode(os.readlink("/proc/self/ns/time"))
    return identity
