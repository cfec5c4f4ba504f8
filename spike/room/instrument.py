"""What an instrument is: something that prepares one run of tests, and afterwards reads what it saw.

One that measures coverage, say, has a probe started: a small program of spike's that runs inside the test runner. The
probe's orders are JSON that tells it what to look for.
"""

import json
from collections.abc import Sequence
from pathlib import Path

from spike.languages.watching.orders import Preparation, RunContext
from spike.model.runs import Results

VARIABLE = "SPIKE_INSTRUMENTS"  # names the file from which a run's probes read their orders


class Instrument:
    """An observer of one run. It may rewrite files for that run, and have probes started inside the runner."""

    resumes = False  # whether it is used again for the rest of a suite, after a test has ended the runner

    def prepare(self, context: RunContext) -> Preparation:
        """Say which files to rewrite and which probes to start."""
        raise NotImplementedError

    def read(self, context: RunContext, results: Results) -> None:
        """Add what it saw to the results."""
        raise NotImplementedError

    def is_complete(self, results: Results) -> bool:
        """Tell whether the run did all that this instrument asked of it. Only then may it be shared."""
        return True


def probe_variables(preparations: Sequence[Preparation], folder: Path) -> dict[str, str]:
    """Write the probes' orders into a run's folder, and give the environment variables that lead to them."""
    joined = Preparation.joined(preparations)
    if not joined.orders:
        return {}
    orders_file = folder / "instruments.json"
    orders_file.write_text(json.dumps({"folders": list(map(str, joined.probe_folders)), "orders": joined.orders}))
    return {VARIABLE: str(orders_file)}
