"""The shape of the project: imports, docs, packaging."""

import ast
import json
import re
import zipfile
from functools import cache
from graphlib import TopologicalSorter

import pytest
from generate.docs import generated
from support import REPO

from spike.judge.table import RULES
from spike.model import limits
from spike.task.settings import KEYS

LAYERS = [
    ["cli"],
    ["evals", "hooks", "publish"],
    ["session", "review"],
    ["evidence"],
    ["task"],
    ["checks"],
    ["judge"],
    ["room"],
    ["languages"],
    ["git"],
    ["system"],
    ["model"],
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
# The only imports that point up, as a pattern for each layer that has any.
UPWARDS = {
    "judge": r"checks\.\w+\.summary\.\w+",  # the records that are fields of the verdict
    "git": r"languages\.(conventions|stale_bytecode)\.\w+",  # the caches that no snapshot holds
}
DOES_IO = {"subprocess", "pathlib", "shutil", "tempfile", "socket", "time", "sys", "git", "psutil", "rich", "typer"}


def imports_of(path):
    """Yield each imported name as a list of its parts. Those that only a type checker reads are left out."""
    pending = [ast.parse(path.read_text())]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            pending += ast.iter_child_nodes(node)


@cache
def imports_by_module():
    return {path: list(imports_of(path)) for path in (REPO / "spike").rglob("*.py")}


def test_imports_point_down_and_only_the_cli_draws():
    for path in (REPO / "spike").glob("*/**/*.py"):
        layer = path.relative_to(REPO).parts[1]
        for top, *rest in imports_by_module()[path]:
            if top == "spike" and rest and rest[0] in DEPTH and rest[0] != layer:
                is_excused = re.fullmatch(UPWARDS.get(layer, ""), ".".join(rest))
                assert DEPTH[rest[0]] > DEPTH[layer] or is_excused, f"{path} imports {rest}"
            assert layer != "model" or top not in DOES_IO, f"{path} imports {top}"
            assert layer == "cli" or top not in ("rich", "typer"), f"{path} imports {top}"


def test_no_modules_import_each_other_in_a_circle():
    paths = {path.relative_to(REPO).with_suffix("").parts: path for path in imports_by_module()}
    modules = {".".join(parts).removesuffix(".__init__"): path for parts, path in paths.items()}

    def imported(path):
        for parts in imports_by_module()[path]:
            yield from [name for name in (".".join(parts), ".".join(parts[:-1])) if name in modules][:1]

    TopologicalSorter({name: set(imported(path)) for name, path in modules.items()}).prepare()


def test_callers_and_runners_are_not_told_apart_by_name():
    sources = {str(path.relative_to(REPO / "spike")): path.read_text() for path in (REPO / "spike").rglob("*.py")}
    assert [path for path, source in sources.items() if re.search(r"task\.review\b", source)] == []
    by_name = r"""runner(?:\.name)? (?:==|!=|in|not in) \(?["']"""
    assert [path for path, source in sources.items() if re.search(by_name, source)] == []


def test_the_table_of_layers_is_the_folders_and_the_docs():
    assert {path.parent.name for path in (REPO / "spike").glob("*/__init__.py")} == DEPTH.keys()
    rows = re.findall(r"^\| (`\w+/`[^|]*)\|", (REPO / "docs/architecture.md").read_text(), re.MULTILINE)
    assert [re.findall(r"\w+", row) for row in rows] == LAYERS


def test_only_the_workbench_starts_the_projects_code():
    paths = list((REPO / "spike").rglob("*.py"))
    starting = [
        path for path in paths for *_, name in imports_by_module()[path] if name in ("run_command", "run_unattended")
    ]
    # The others start the agent, the challenger, spike itself, and `patch`.
    others = {"agent_process.py", "challenger.py", "trial.py", "applying.py"}
    assert {path.name for path in starting} == {"workbench.py", *others}
    assert [path.name for path in paths if re.search(r"\bForkServer\(", path.read_text())] == ["launcher.py"]
    assert [path.name for path in paths if re.search(r"\bRoom\(", path.read_text())] == ["room.py"]


def test_the_rules_page_matches_the_table():
    rows = re.findall(r"^\| `([a-z-]+)`( W)? \|(.+)\|(.+)\|$", (REPO / "docs/rules.md").read_text(), re.MULTILINE)
    assert [(rule, bool(waivable)) for rule, waivable, *_ in rows] == [(r.id, r.effect == "waivable") for r in RULES]


def test_generated_docs_are_current():
    assert [name for name, content in generated().items() if (REPO / name).read_text() != content] == [], (
        "run `make docs`"
    )


def test_the_reference_states_every_config_key_and_the_limits():
    reference = (REPO / "docs/reference.md").read_text()
    assert [key for key in KEYS if f"`{key}`" not in reference] == []
    for stated in (f"{limits.SNAPSHOT_FILE_BYTES >> 20} MiB", f"{limits.STEPS:,}", f"{limits.BUNDLE_FILES:,}"):
        assert stated in reference


def test_links_in_the_docs_lead_somewhere():
    for page in (*REPO.glob("*.md"), *(REPO / "docs").glob("*.md"), REPO / "evidence-samples/README.md"):
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name} links to {file}"
            assert not anchor or anchor in anchors_of(target), f"{page.name} links to {file}#{anchor}"


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_usage_errors_are_64_and_help_is_0(project):
    for arguments in (["nonsense"], ["start"], ["verdict", "--nonsense"], ["start", "x", "--repeat", "many"]):
        project.spike(*arguments, code=64)
    assert "verdict" in project.spike(code=0).stdout
    assert "<bool>" not in project.spike("start", "--help", code=0).stdout
    assert re.fullmatch(r"spike \d+\.\d+\.\d+\n", project.spike("--version", code=0).stdout)
    project.env |= {"_SPIKE_COMPLETE": "complete_bash", "COMP_WORDS": "spike ver", "COMP_CWORD": "1"}
    assert project.spike(code=0).stdout.split() == ["verify", "verdict"]


@pytest.mark.slow
def test_the_wheel_holds_the_templates_and_runs_the_demo(project, wheel):
    with zipfile.ZipFile(next(wheel.parent.glob("*.whl"))) as archive:
        names = set(archive.namelist())
    assert {name.split("/")[0].split("-")[0] for name in names} == {"spike", "spike_toolkit"}
    templates = (path for path in (REPO / "templates").rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    assert {f"spike/_templates/{path.relative_to(REPO / 'templates')}" for path in templates} | {
        "spike/py.typed"
    } <= names
    assert str(wheel) in project.run(wheel / "bin/python", "-c", "import spike; print(spike.__file__)").stdout
    made = json.loads(project.run(wheel / "bin/spike", "demo", "--json", cwd="../home", code=0).stdout)
    assert [project.read(f"{made[word]}/verdict.txt") for word in ("ship", "kill")] == ["ship\n", "kill\n"]


def test_the_worked_examples_are_the_ones_that_are_tested():
    page = (REPO / "docs/architecture.md").read_text()
    worked = page[page.index("## Adding a check") : page.index("## Folders")]
    tested = "".join(path.read_text() for path in (REPO / "tests").glob("*/example/*.py"))
    blocks = re.findall(r"```python\n(.+?)```", worked, re.DOTALL)
    assert [block in tested for block in blocks] == [True, True, True]
