"""`make corpus`: run the tests that tell stories, and store the facts and the verdict of each."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from corpus.stories import ARCHIVE, pack

from spike.evidence.bundle.reading import Evidence
from spike.model.errors import SpikeError

STORIES = (
    "tests/nearby",
    "tests/pipeline",
    "--ignore-glob=*test_replay*",
    "tests/session/test_verdict.py",
    "tests/session/test_several_tests.py",
    "tests/session/test_nothing_lost.py",
    "tests/runners/test_runner_conformance.py",
    "tests/evals/test_predictions.py",
    "tests/evals/test_isolation.py",
)
_LARGEST_STORY = 400_000  # bytes of JSON and source; the few larger ones test limits, and would take most of the time


def worth_keeping(bundles):
    """Leave out the bundles that a test has forged or damaged, the very large ones, and copies."""
    kept = {}
    for bundle in bundles:
        records = [*bundle.rglob("*.json"), *bundle.glob("sources/*")]
        try:
            evidence = Evidence(bundle)
            if sum(path.stat().st_size for path in records) <= _LARGEST_STORY and evidence.inconsistency() is None:
                kept.setdefault((evidence.pin_id, evidence.chain.records[-1].hash), bundle)
        except SpikeError:
            continue
    return list(kept.values())


def main():
    with tempfile.TemporaryDirectory() as folder:
        pytest = [sys.executable, "-m", "pytest", "-p", "corpus.collect", "-n", "logical", *STORIES]
        subprocess.run(pytest, env=os.environ | {"SPIKE_CORPUS_FOLDER": folder}, check=True)
        bundles = worth_keeping(sorted(Path(folder).iterdir()))
        pack(bundles)
    print(f"{ARCHIVE.name} holds {len(bundles)} stories in {ARCHIVE.stat().st_size // 1024} KiB")


if __name__ == "__main__":
    main()
