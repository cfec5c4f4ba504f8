"""The program that an exported task's `test.sh` runs in Harbor's verifier container.

It judges the agent's files, and writes the reward. With the argument `prepare`, which is given while the image is
built, it only runs the case's setup.
"""

import os
import shutil
import sys
from pathlib import Path

from spike.api import CouldNotJudge
from spike.evals.frameworks.judging import WorkJudge
from spike.evals.suites.suite import read_suite
from spike.evals.trials.archives import pack
from spike.evals.trials.inputs import CaseInputs, case_inputs
from spike.evals.trials.places import cache_folder
from spike.evals.trials.workspace import Workspace
from spike.model.errors import SpikeError
from spike.system.removal import remove_tree
from spike.system.scratch import scratch_folder

WORK_FOLDER = "/app"  # where the agent works, and where Harbor puts its files for the verifier
_SUITE_FILE = Path("/tests/suite.toml")
_LOGS_FOLDER = Path("/logs/verifier")
_ANSWERS = (Path("/tests"), Path("/solution"))  # the judged code must not read these
_RUN_ID = "harbor"  # always the same, so that the verdict finds the cache that `prepare` filled


def main(arguments: list[str]) -> None:
    """Judge the work of the agent or, given `prepare`, only fill the cache while the image is built."""
    os.environ["TMPDIR"] = "/var/tmp"  # some hosts mount an empty /tmp over what the image prepared
    case = case_inputs(read_suite(_SUITE_FILE).cases[0])
    workspace = Workspace(case, cache_folder(_RUN_ID), Path(WORK_FOLDER))
    if "prepare" in arguments:
        workspace.fill_cache()
    else:
        workspace.accept_cache_as_it_is()
        _judge(case, unconfined="--no-sandbox" in arguments)


def _judge(case: CaseInputs, unconfined: bool) -> None:
    """Judge the agent's files, and leave the reward and the evidence where Harbor looks for them."""
    if not Path(WORK_FOLDER).is_dir():
        raise CouldNotJudge(
            f"{WORK_FOLDER} did not arrive from the agent's container; keep it among the task's artifacts."
        )
    files = pack({".": Path(WORK_FOLDER)}, follow_links=False)
    with scratch_folder() as scratch:
        try:
            judged = WorkJudge(_RUN_ID, case, _ANSWERS, unconfined).judge(files, out=scratch / "evidence")
        finally:
            # Unconfined, the judged code may have written a reward of its own.
            for name in ("reward.json", "reward.txt", "evidence"):
                remove_tree(_LOGS_FOLDER / name)
        if judged.verdict:
            shutil.copytree(scratch / "evidence", _LOGS_FOLDER / "evidence")
    (_LOGS_FOLDER / "reward.txt").write_text("1\n" if judged.ships else "0\n")
    print(judged.explanation)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (CouldNotJudge, SpikeError) as error:
        sys.exit(f"spike could not judge, so there is no reward: {error}")
