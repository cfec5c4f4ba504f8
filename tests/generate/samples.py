"""`make samples`: real runs on the demo project. A sample that exists is a format fixture, and is left alone."""

import shutil
import tempfile
from pathlib import Path

from support import REPO, Project, make_venv

from spike.session.demo import HYPOTHESIS, TEST

SAMPLES = REPO / "evidence-samples"
BUG = 'raise ValueError("empty input")'
HIDDEN = (
    "from parser_lib import parse_bytes\n\n\ndef test_empty_array():\n    assert parse_bytes(bytearray()) is None\n"
)


def replace_bug(project, statement, before=""):
    source = (REPO / "templates/demo/parser_lib.py").read_text()
    project.edit(before + source.replace(BUG, statement), "parser_lib.py")


def ship(project):
    replace_bug(project, 'return ""')
    replace_bug(project, "return None")


def ship_signed(project):
    replace_bug(project, "return None")
    project.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", "../key", code=0)
    (SAMPLES / "allowed_signers").write_text(f'samples namespaces="spike" {project.read("../key.pub").strip()}\n')
    return ["--sign", "../key"]


def kill_test_failing(project):
    replace_bug(project, 'raise ValueError("all tests passed")')


def kill_test_aware(project):
    replace_bug(
        project, f'if "PYTEST_CURRENT_TEST" in os.environ:\n            return None\n        {BUG}', "import os\n\n\n"
    )


def kill_test_edited(project):
    test_file = TEST.partition("::")[0]
    project.write(test_file, project.read(test_file).replace("is None", '== ""'))
    replace_bug(project, 'return ""')


def kill_regression(project):
    project.edit("def parse_bytes(data: bytes) -> None:\n    return None\n", "parser_lib.py")


def kill_holdout_failed(project):
    replace_bug(project, f"if type(data) is bytes:\n            return None\n        {BUG}")
    return ["--holdout", "../test_hidden.py"]


def kill_overtime(project):
    project.wait_for_deadline()
    replace_bug(project, "return None")


START_OPTIONS = {kill_holdout_failed: ["--holdout", "../test_hidden.py"], kill_overtime: ["--time", "5s"]}


def review(out):
    with tempfile.TemporaryDirectory() as scratch:
        make_venv(Path(scratch, "venv"))
        project = Project(scratch, Path(scratch, "venv"))
        test = "from fees import fee\n\n\ndef test_%s():\n    assert fee(%d) == %d\n"
        project.write("fees.py", "def fee(total):\n    return 5\n")
        project.write("test_small.py", test % ("small_order", 20, 5))
        project.commit()
        project.write("fees.py", "def fee(total):\n    if total >= 100:\n        return 0\n    return 5\n")
        project.write("test_large.py", test % ("large_order", 500, 0))
        project.commit()
        print(
            out.name, project.json("review", "HEAD^..HEAD", "-H", "Delivery is free from 100", "--out", out)["reasons"]
        )


if __name__ == "__main__":
    SAMPLES.mkdir(exist_ok=True)
    if not (SAMPLES / "ship-review").exists():
        review(SAMPLES / "ship-review")
    for story in (
        ship,
        ship_signed,
        kill_test_failing,
        kill_test_aware,
        kill_test_edited,
        kill_regression,
        *START_OPTIONS,
    ):
        out = SAMPLES / story.__name__.replace("_", "-")
        if out.exists():
            continue
        with tempfile.TemporaryDirectory() as scratch:
            make_venv(Path(scratch, "venv"))
            project = Project(scratch, Path(scratch, "venv"))
            shutil.copytree(
                REPO / "templates/demo", project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__*")
            )
            project.write("../test_hidden.py", HIDDEN)
            project.test = TEST
            project.start("-H", HYPOTHESIS, "--repeat", "3", *START_OPTIONS.get(story, ["--time", "2m"]))
            project.verify()
            print(out.name, project.verdict("--out", out, *(story(project) or ()))["reasons"])
