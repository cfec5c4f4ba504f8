"""Runs spike as if the machine were N times as slow, by making its clock run N times as fast: `slow_clock.py N ...`."""

import sys
import time

TIMES = float(sys.argv.pop(1))
real_clock = time.monotonic
time.monotonic = lambda: real_clock() * TIMES

from spike.__main__ import main  # noqa: E402

sys.exit(main())
