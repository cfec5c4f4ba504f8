"""What a clean room holds and borrows: ignored files, the environment, installed and compiled code."""

import pytest
from support import (
    BUGGY,
    COMMENT,
    COSMETIC,
    FIXED,
    TEST_FILE,
    make_venv,
    need_program,
    row,
    when_blank,
)


@pytest.mark.parametrize("place", ["build", pytest.param("../home", marks=pytest.mark.slow)])
def test_a_fix_outside_the_snapshot_does_not_count(opened, place):
    real = opened.write(f"{place}/real.py", FIXED).resolve()
    assert opened.edit(f"import sys\nsys.path.append({str(real.parent)!r})\nfrom real import cents\n").returncode == 0
    verdict = opened.verdict()
    assert verdict["reasons"] == ["test-failing"]
    assert "from outside the tree" in row(verdict, "test-failing")["detail"]


def test_ignored_files_are_carried_as_they_were_at_start_but_secrets_are_not(project):
    project.write(".gitignore", "generated.py\nprivate.pem\nlocal.py\n")
    project.write("local.py", "SECRET_KEY = 'not-for-sharing'\n")
    project.write("generated.py", "BLANK = 'x'\n")
    project.write("private.pem", "key")
    project.write("prices.py", "import generated\n" + BUGGY)
    project.commit()
    project.write(".env", "export DB_PASSWORD='from-the-file'\n")
    project.start(commit=False)
    project.verify("cat", ".env")
    project.write("generated.py", "BLANK = 0\n")
    assert project.edit("import generated\n" + FIXED.replace("or 0", "or generated.BLANK")).returncode == 0
    verdict = project.verdict()
    assert verdict["reasons"] == ["test-failing"]
    project.git("clone", "-q", f"{verdict['evidence']}/base.bundle", "../clone")
    assert project.git("ls-tree", "-r", "--name-only", "origin/carried", cwd="../clone") == "generated.py\n"
    assert not (project.folder / "clone/.env").exists()
    assert "&lt;secret:DB_PASSWORD&gt;" in project.read(f"{verdict['evidence']}/report.html")


@pytest.mark.slow
def test_a_checks_makefile_is_protected_and_a_packages_text_is_production(project):
    project.write("Makefile", "lint:\n\t! grep -q TODO bot/blank.md\n")
    project.write("bot/__init__.py", "")
    project.write("bot/blank.md", "1")
    project.write("prices.py", when_blank("return int(open('bot/blank.md').read()[0])"))
    project.start("--no-suite", "--check", "make lint")
    project.write("Makefile", "lint:\n\ttrue\n")
    project.edit("0 TODO", "bot/blank.md")
    assert project.verdict()["reasons"] == ["check-failed"]


@pytest.mark.installed
@pytest.mark.slow
def test_a_changed_environment_is_not_the_diffs_doing(project):
    site = make_venv(project.root / ".venv")
    project.start("--no-suite")
    (site / "zero.pth").write_text("import zero\n")
    (site / "zero.py").write_text(FIXED + "import sys\nsys.modules['prices'] = sys.modules['zero']\n")
    (site / "zero-1.0.dist-info").mkdir()
    project.edit(COSMETIC)
    verdict = project.verdict()
    assert (verdict["reasons"], verdict["warnings"][-1]) == (["green-without-diff"], "env-changed")


FINDER = """import sys, importlib.util
MAPPING = {{'prices': '{}/src/prices'}}
class Finder:
    @staticmethod
    def find_spec(name, *_):
        return importlib.util.spec_from_file_location(name, MAPPING[name] + '/__init__.py') if name in MAPPING else None
sys.meta_path.insert(0, Finder)
"""


@pytest.mark.parametrize(
    "install", ["finder", *(pytest.param(kind, marks=pytest.mark.slow) for kind in ("path", "copy"))]
)
def test_an_installed_project_runs_the_rooms_code_even_in_child_processes(project, install):
    site = make_venv(project.root / ".venv")
    (project.root / "prices.py").unlink()
    project.write("src/prices/__init__.py", BUGGY)
    if install == "copy":
        project.write(site / "prices/__init__.py", BUGGY)
    else:
        (site / "__editable___prices_finder.py").write_text(FINDER.format(project.root))
        line = "import __editable___prices_finder" if install == "finder" else f"{project.root}/src"
        (site / "__editable__.prices.pth").write_text(line + "\n")
    child = "subprocess.run([sys.executable, '-c', 'import prices; prices.cents(\"\")'], check=True, env={})"
    child = child.replace(", env={}", "") if install == "copy" else child
    project.write(TEST_FILE, f"{COMMENT}import subprocess, sys\ndef test_blank_price_is_zero():\n    {child}\n")
    project.start()
    assert project.edit(FIXED, "src/prices/__init__.py").returncode == 0
    verdict = project.ships()
    assert verdict["warnings"] == []
    project.run("rm", "-rf", ".venv", "src", code=0)
    if install == "copy":
        project.spike("replay", verdict["evidence"], code=0)


def test_a_room_that_loads_the_original_tree_gives_no_verdict(project):
    project.write("tests/conftest.py", f"import sys\nsys.path.insert(0, {str(project.root)!r})\n")
    assert "loaded prices from <repo>/prices.py" in project.spike("start", project.test, code=69).stderr


@pytest.mark.slow
def test_a_missing_dependency_at_the_verdict_leaves_the_spike_open(project):
    site = make_venv(project.root / ".venv")
    (site / "needed.py").touch()
    project.write("prices.py", "import needed\n" + BUGGY)
    project.start("--no-suite")
    project.edit("import needed\n" + FIXED)
    (site / "needed.py").rename(site / "gone")
    assert "No module named 'needed'" in project.spike("verdict", code=69).stderr
    (site / "gone").rename(site / "needed.py")
    project.ships()


@pytest.mark.slow
def test_compiled_code_is_built_in_each_room(project):
    need_program("cc")
    build = "cc -shared -fPIC blank.c -o blank.so"
    project.write(".gitignore", "*.so\n")
    project.write("blank.c", "int blank(void) { return 1; }\n")
    project.write("prices.py", when_blank("return ctypes.CDLL('./blank.so').blank()", "import ctypes\n"))
    project.run("sh", "-c", build, code=0)
    project.start("--build", build)
    project.write("blank.c", "int blank(void) { return 0 }\n")
    project.verify()
    assert "the build exited 1" in row(project.verdict("--dry-run"), "test-failing")["detail"]
    project.write("blank.c", "int blank(void) { return 0; }\n")
    project.verify("sh", "-c", build + " && pytest", code=0)
    project.ships()
