"""`make bench`, or `make bench ONLY="verify hook"`. Each ratio is taken side by side in one run."""

import os
import sys
import tempfile
from pathlib import Path

from bench import real, scale, speed
from support import Project, make_venv

available = [*speed.BENCHMARKS, *scale.BENCHMARKS]
if "COMMIT" in os.environ:
    available += real.BENCHMARKS
BENCHMARKS = {benchmark.__name__: benchmark for benchmark in available}

if unknown := set(sys.argv[1:]) - BENCHMARKS.keys():
    sys.exit(f"No benchmark {', '.join(unknown)}; there are: {' '.join(BENCHMARKS)}")
for name in sys.argv[1:] or BENCHMARKS:
    with tempfile.TemporaryDirectory() as scratch:
        make_venv(Path(scratch, "venv"))
        project = Project(scratch, Path(scratch, "venv"))
        project.default_options = ()
        for line in BENCHMARKS[name](project.with_example()):
            print(f"{name:<16} {line}", flush=True)
