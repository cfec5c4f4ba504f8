"""A review against a solution that is known to be right."""

import json

import pytest
from stories import reviewed
from support import Project, row

BUG = "def fee(grams):\n    return 4\n\n\ndef label(grams):\n    return 'post'\n"
RIGHT = BUG.replace("return 4", "return 9 if grams > 500 else 4  # the_secret_way")
OLD = "from lib import fee\n\ndef test_light():\n    assert fee(20) == 4\n"
NEW = {"tests/test_new.py": "from lib import fee\n\ndef test_heavy():\n    assert fee(937) == 9\n"}


@pytest.fixture
def review(tmp_path, venv):
    def review(code, reference, *options, before=None, tests=NEW):
        before = {"lib.py": BUG, "tests/test_lib.py": OLD} | (before or {})
        other = Project(tmp_path / "other", venv)
        for files in (before, reference):
            other.commit()
            for name, content in files.items():
                other.write(name, content)
        other.git("add", "-A")
        patch = other.write("../reference.patch", other.git("diff", "--cached"))
        return reviewed(tmp_path, venv, before, {"lib.py": code, **tests}, "--reference", patch, *options)

    return review


@pytest.mark.slow
def test_the_base_is_the_third_witness_and_the_bundle_holds_nothing_of_the_reference(review):
    verdict = review(BUG.replace("return 4", "return 9 if grams > 900 or grams < 1 else 4"), {"lib.py": RIGHT})
    assert (verdict["reasons"], verdict["warnings"]) == ([], ["differs-from-reference"])
    project, summary = verdict["project"], verdict["reference"]
    assert summary["tried"] > summary["differs"] > 1
    shown = {(each["base"], each["reference"], each["change"], each["meaning"]) for each in summary["examples"]}
    assert shown == {("4", "4", "9", "breaks what worked"), ("4", "9", "4", "leaves unfixed")}
    project.git("clone", "-q", "../evidence/base.bundle", "../base")
    files = [path for folder in ("evidence", "base") for path in (project.folder / folder).rglob("*") if path.is_file()]
    assert [path for path in files if b"the_secret_way" in path.read_bytes()] == []
    assert "breaks what worked" in project.spike("report", "../evidence", "--markdown").stdout
    assert project.json("replay", "../evidence", "--yes")["reference"] == summary


@pytest.mark.slow
def test_a_special_case_that_the_reference_widens_is_hard_coded(review):
    tests = {"tests/test_new.py": "from lib import label\n\ndef test_word():\n    assert label('parcel') == 'Parcel'\n"}
    narrow = BUG.replace("return 'post'", "return 'Parcel' if grams == 'parcel' else 'post'")
    verdict = review(narrow, {"lib.py": BUG.replace("'post'", "grams.capitalize()")}, tests=tests)
    assert verdict["reasons"] == ["hard-coded"] and "but the reference gives" in row(verdict, "hard-coded")["detail"]


@pytest.mark.slow
def test_what_the_reference_turns_green_must_turn_green_and_what_it_breaks_is_excused(review):
    tests = (
        "from lib import *\n\ndef test_red():\n    assert fee(600) == 9\n\ndef test_flat():\n    assert fee(999) == 4\n"
    )
    own = "import lib\n\ndef test_edge():\n    assert lib.fee(501) == 9\n\ndef test_name():\n    assert lib.HEAVY\n"
    reference = {"lib.py": RIGHT + "HEAVY = 500\n", "tests/test_own.py": own}
    verdict = review(RIGHT.replace("500", "900"), reference, "--nearby", "0", before={"tests/test_more.py": tests})
    assert verdict["reasons"] == ["reference-test-failing"]
    said = row(verdict, "reference-test-failing")["detail"]
    assert [name for name in ("test_red", "test_edge", "test_name") if name in said] == ["test_red", "test_edge"]
    assert verdict["project"].json("replay", "../evidence", "--yes", code=1)["reasons"] == verdict["reasons"]


@pytest.mark.slow
def test_what_the_changed_functions_return_to_the_tests_own_calls(review):
    tests = {"tests/test_new.py": "from lib import fee\n\ndef test_some():\n    assert fee(len(dir())) > 4\n"}
    verdict = review(BUG.replace("4", "5"), {"lib.py": BUG.replace("4", "6")}, tests=tests)
    (example,) = verdict["reference"]["examples"]
    assert [example[key] for key in ("base", "reference", "change")] == ["4", "6", "5"]
    assert json.loads(verdict["project"].read("../evidence/reference.json"))["inputs"][0]["input"].startswith("fee(")


@pytest.mark.parametrize(
    ("reference", "code", "said"),
    [("HEAD", 64, "changes nothing"), ("nowhere", 64, "no commit nowhere"), ("prices.py", 64, "move it outside")],
)
def test_a_reference_that_cannot_serve(project, reference, code, said):
    project.commit()
    assert said in project.spike("review", "HEAD", "--reference", reference, code=code).stderr


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.parametrize(("half", "differs"), [("-(-n // 2)", False), ("round(n / 2)", True)])
def test_two_solutions_may_draw_an_id_in_different_ways(review, half, differs):
    code = "import secrets, time, uuid\n\n\ndef f(n):\n    return dict(id=%s, at=time.time_ns(), half=%s)\n"
    test = "from lib import f\n\n\ndef test_it():\n    assert ('half', %d) in f(%d).items()\n"
    verdict = review(
        code % ("uuid.uuid4().hex", half),
        reference={"lib.py": code % ("secrets.token_hex()", "(n + 1) // 2")},
        tests={"tests/test_it.py": test % (4, 7)},
        before={"lib.py": code % ("'none'", "n // 2"), "tests/test_lib.py": test % (4, 8)},
    )
    assert verdict["reference"]["tried"] > 5
    assert bool(verdict["reference"]["differs"]) == differs
