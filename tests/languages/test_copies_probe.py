"""The probe that runs a compiled test's copies."""

import json
import os
import subprocess
import sys

from support import REPO

# As on macOS, the limit that the probe asks for is refused.
UNDER_A_LOWER_LIMIT = """
import resource, spike_copies
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
spike_copies.run_if_asked(lambda name: ["echo", name], lambda name: True)
"""


def test_the_copies_run_where_their_memory_cannot_be_limited(tmp_path):
    events = tmp_path / "events"
    orders = {"copies": ["one"], "as_written": [], "times": 1, "limit": 30, "seconds": 30, "events": str(events)}
    (tmp_path / "orders").write_text(json.dumps({"orders": {"spike_copies": orders}}))
    variables = {"SPIKE_INSTRUMENTS": str(tmp_path / "orders"), "PYTHONPATH": str(REPO / "spike/languages/probes")}
    subprocess.run([sys.executable, "-c", UNDER_A_LOWER_LIMIT], env=os.environ | variables, check=True)
    assert json.loads(events.read_text())["output"] == "one\n"
