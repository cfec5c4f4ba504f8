"""What an exported task's `test.sh` runs. With `prepare`, as its image is built, it only runs the case's setup."""

import os
import shutil
import sys
from pathlib import Path

from spike.api import CouldNotJudge
from spike.evals.frameworks.common import explanation, judge_work
from spike.evals.suites.suite import read_suite
from spike.evals.trials.inputs import case_inputs, pack
from spike.evals.trials.places import cache_folder
from spike.evals.trials.workspace import Workspace
from spike.model.errors import SpikeError
from spike.system.files import remove_tree, scratch_folder

WORK = "/app"
_SUITE, _LOGS, _RUN_ID = Path("/tests/suite.toml"), Path("/logs/verifier"), "harbor"
_ANSWERS = (Path("/tests"), Path("/solution"))


def _verify(only_prepares: bool, unconfined: bool) -> None:
    os.environ["TMPDIR"] = "/var/tmp"  # some hosts mount an empty /tmp over what the image prepared
    case = case_inputs(read_suite(_SUITE).cases[0])
    workspace = Workspace(case, cache_folder(_RUN_ID), Path(WORK))
    if only_prepares:
        return workspace.put_back([])
    workspace.trust_cache()
    if not Path(WORK).is_dir():
        raise CouldNotJudge(f"{WORK} did not arrive from the agent's container; keep it among the task's artifacts.")
    files = pack({".": Path(WORK)}, follow_links=False)
    with scratch_folder() as scratch:
        try:
            verdict = judge_work(_RUN_ID, case, files, scratch / "evidence", _ANSWERS, unconfined)
        finally:
            # Unconfined, the judged code may have written a reward of its own.
            for name in ("reward.json", "reward.txt", "evidence"):
                remove_tree(_LOGS / name)
        shutil.copytree(scratch / "evidence", _LOGS / "evidence")
    (_LOGS / "reward.txt").write_text(f"{int(verdict.ships)}\n")
    print(explanation(verdict))


if __name__ == "__main__":
    try:
        _verify("prepare" in sys.argv[1:], "--no-sandbox" in sys.argv[1:])
    except (CouldNotJudge, SpikeError) as error:
        sys.exit(f"spike could not judge, so there is no reward: {error}")
