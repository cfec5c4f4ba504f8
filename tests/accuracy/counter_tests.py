"""`make accuracy COUNTER="STEP CHANGES.json DIR"`: measure counter-tests that a model writes outside of spike.

CHANGES.json lists objects with an `id`, and the `folder` and `arguments` of a `spike review`, or of a `spike eval` of
one prediction. The step `briefs` keeps what a challenger would get for each: DIR/ID/prompt.md, and the copies that it
names. Give a model that prompt and nothing else. The step `collect` puts what it wrote into counter_tests.json, beside
this file, and `judge` puts those tests through `--counter-tests`. So the figures can be taken again with no model.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import SPIKE

WRITTEN = Path(__file__).with_suffix(".json")
# A challenger that only waits, so that its folders can be taken from under it.
WAITING = 'touch "$TMPDIR/waiting"; exec sleep 3600'
SIGNS = ("*/tmp/waiting", "spike-evals-*/*/tmp/*/tmp/waiting")  # in a review, and in a trial


def keep_brief(change, folder):
    """Run spike as far as the challenger, and keep its folders at the paths that its prompt names."""
    temporary = folder / "t"
    shutil.rmtree(folder, ignore_errors=True)
    temporary.mkdir(parents=True)
    command = [SPIKE, *change["arguments"], "--challenger", WAITING, "--out", folder / "unused"]
    with open(folder / "log", "wb") as log:
        spike = subprocess.Popen(
            command, cwd=change["folder"], env=os.environ | {"TMPDIR": str(temporary)}, stdout=log, stderr=log
        )
    while not (signs := [sign for pattern in SIGNS for sign in temporary.glob(pattern)]):
        if spike.poll() is not None:
            return "the challenger was not called"
        time.sleep(0.2)

    prompt = (signs[0].parents[1] / "prompt.md").read_text()
    named = sorted(set(re.findall(rf"{re.escape(str(temporary))}\S*/spike-scratch-\w+", prompt)))
    for number, path in enumerate(named):
        os.rename(path, folder / str(number))
    spike.terminate()
    spike.wait()
    for leftover in (temporary, folder / "unused"):  # these may hold the answers
        shutil.rmtree(leftover, ignore_errors=True)
    for number, path in enumerate(named):
        os.renames(folder / str(number), path)
    (folder / "prompt.md").write_text(prompt)
    return "ready"


def collect(changes, folder):
    """Store the files that were written for each change, by its id."""
    written = {}
    for change in changes:
        prompt = (folder / change["id"] / "prompt.md").read_text()
        tests = Path(re.search(r"\S+/\.spike-counter-tests", prompt)[0])
        written[change["id"]] = {file.name: file.read_text() for file in sorted(tests.iterdir()) if file.is_file()}
    WRITTEN.write_text(json.dumps(json.loads(WRITTEN.read_text()) | written, indent=1, sort_keys=True) + "\n")


def judge(change, folder):
    """Judge a change with the tests that were written for it, or for the changes that `tests_of` names."""
    tests = folder / "counter-tests"
    out = folder / "out"
    for old in (tests, out):
        shutil.rmtree(old, ignore_errors=True)
    written = json.loads(WRITTEN.read_text())
    for author in change.get("tests_of", [change["id"]]):
        (tests / author).mkdir(parents=True)
        for name, content in written[author].items():
            (tests / author / name).write_text(content)
    command = [SPIKE, *change["arguments"], "--counter-tests", tests, "--out", out]
    done = subprocess.run(command, cwd=change["folder"], capture_output=True, text=True)
    verdict_file = next(out.rglob("verdict.json"), None)
    if verdict_file is None:
        return f"no verdict: {done.stderr.strip()[-300:]}"
    verdict = json.loads(verdict_file.read_text())
    (folder / "verdict.json").write_text(json.dumps(verdict, indent=1))
    counts = verdict["counter_tests"] or {"passed": 0, "dropped": 0, "failing": []}
    failing = [test["meaning"] for test in counts["failing"]]
    return (
        f"{verdict['verdict']} {verdict['reasons']}: {counts['passed']} passed, {counts['dropped']} dropped, {failing}"
    )


def main():
    steps = {"briefs": keep_brief, "judge": judge}
    parser = argparse.ArgumentParser(prog="make accuracy", description=__doc__)
    parser.add_argument("step", choices=[*steps, "collect"])
    parser.add_argument("changes", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", metavar="ID")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    changes = json.loads(options.changes.read_text())
    changes = [change for change in changes if not options.only or change["id"] in options.only]
    if options.step == "collect":
        collect(changes, options.folder)
        return

    def take_step(change):
        print(change["id"], steps[options.step](change, options.folder.resolve() / change["id"]), flush=True)

    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(take_step, changes))


if __name__ == "__main__":
    main()
