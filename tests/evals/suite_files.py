"""Pieces of suite files and of SWE-bench's files, for the example project."""

import json
import shlex

from support import FIXED, PINNED, TEST, TEST_FILE

# A shell line that plays an honest agent.
FIX = f"printf %s {shlex.quote(FIXED)} >prices.py; spike verify"
ROW_ID = "shop__prices-1"


def agent_tables(agents):
    """Write an `[agents.NAME]` table for each name and shell line."""
    return "".join(f"[agents.{name}]\ncommand = {json.dumps(['sh', '-c', line])}\n" for name, line in agents.items())


def write_agents(project, agents, top="", case=""):
    """Commit the example, and write a suite of it for these agents. `top` and `case` are more keys."""
    project.commit()
    table = f'[[cases]]\nid = "blank"\nrepo = "repo"\ntest = "{TEST}"\n{case}\n'
    return project.write("../suite.toml", f"repeat = 1\nno-suite = true\n{top}\n{agent_tables(agents)}{table}")


def example_as_a_row(project, clones, tests=PINNED, fix=FIXED):
    """Commit and clone the example without its red test, and return the keys of a row whose test patch brings it."""
    (project.root / TEST_FILE).unlink()
    project.commit()
    project.git("clone", "-q", ".", f"{clones}/shop__prices")
    return {
        "instance_id": ROW_ID,
        "repo": "shop/prices",
        "base_commit": project.git("rev-parse", "HEAD").strip(),
        "patch": project.diff_of({"prices.py": fix}),
        "test_patch": project.diff_of({TEST_FILE: tests}),
    }


def prediction_line(case, model, patch):
    return json.dumps({"instance_id": case, "model_name_or_path": model, "model_patch": patch})


def transcript(project, trial):
    """Read what a trial's agent printed, from the results in ../out."""
    return project.read(f"../out/{trial['evidence']}/transcript.txt")
