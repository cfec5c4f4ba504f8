"""`make corpus`: run the tests that tell stories, and store the facts and the verdict of each.

With `ONLY=FILE...`, the stories of the other test files stay as they are.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from corpus.archive import ARCHIVE, judged_files, pack, unpack

from spike.evidence.bundle.reading import Evidence
from spike.model.errors import SpikeError

STORIES = (
    "tests/checks",
    "tests/review",
    "tests/session/test_verdict.py",
    "tests/session/test_several_tests.py",
    "tests/session/test_nothing_lost.py",
    "tests/languages/test_runner_conformance.py",
    "tests/evals/test_predictions.py",
    "tests/evals/test_isolation.py",
)
_LARGEST_STORY = 400_000  # bytes of JSON and source; the few larger ones test limits, and would take most of the time


def worth_keeping(bundles, own_folders):
    """Leave out copies, very large bundles, those that name this machine's folders, and forged or damaged ones."""
    kept = {}
    for bundle in bundles:
        content = b"".join(path.read_bytes() for path in judged_files(bundle))
        if len(content) > _LARGEST_STORY or any(os.fsencode(folder) in content for folder in own_folders):
            continue
        try:
            evidence = Evidence(bundle)
            if evidence.inconsistency() is None:
                kept.setdefault((evidence.pin_id, evidence.chain.records[-1].hash), bundle)
        except SpikeError:
            continue
    return list(kept.values())


def main():
    only = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as earlier:
        pytest = [sys.executable, "-m", "pytest", "-p", "corpus.collect", "-n", "logical", *(only or STORIES)]
        subprocess.run(pytest, env=os.environ | {"SPIKE_CORPUS_FOLDER": folder}, check=True)
        own_folders = [f"{path}/" for path in (Path.cwd(), Path.home(), tempfile.gettempdir())]
        bundles = worth_keeping(sorted(Path(folder).iterdir()), own_folders)
        if only:
            recorded_anew = tuple(f"{Path(file).stem}." for file in only)
            bundles += [story for story in unpack(Path(earlier)) if not story.name.startswith(recorded_anew)]
        pack(sorted(bundles, key=lambda bundle: bundle.name))
    print(f"{ARCHIVE.name} holds {len(bundles)} stories in {ARCHIVE.stat().st_size // 1024} KiB")


if __name__ == "__main__":
    main()
