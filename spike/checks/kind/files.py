"""The kind of a reviewed change, and what a change with no red test must show instead."""

import re
from functools import lru_cache

from spike.checks.nearby.record import behaviour_of, why_not_compared
from spike.judge.facts import Facts, known
from spike.judge.verdict import Kind
from spike.languages.rust.syntax import split_tests
from spike.languages.syntax.behaviour import does_the_same
from spike.languages.syntax.statements import edits, removed_names, rewritten
from spike.model import sections
from spike.model.changes import OWN, Change
from spike.model.paths import CONFIG, DOCS, TEST
from spike.model.text import counted, listing

LEAST_EXPOSED = 0.8  # of the control's mutants; a few are always equivalent to the code
_MOST_DEMANDING_FIRST: tuple[Kind, ...] = ("refactor", "dependencies", "tests", "no-code")
_NO_CODE = (
    r"(?i)(?:^|/)(?:\.github|\.gitlab|\.circleci|\.ci|\.changeset|\.devcontainer|\.vscode|\.husky|change(?:s|log)\.d)/"
    r"|^(?:(?:packages|libs|apps|crates)/[^/]+/)?(?:examples?|bench(?:marks?)?|demos?|playground|docs?|ci|changes)/"
    r"|\.(?:pyi|d\.[cm]?ts|cff)$|(?:^|/)(?:py\.typed|version(?:\.txt)?|MANIFEST\.in|CODEOWNERS|noxfile\.py"
    r"|(?:Make|just|Jenkins)file"
    r"|tox\.ini|mypy\.ini|\.?(?:ruff|renovate|codecov|biome|mkdocs|azure-pipelines|appveyor)\.\w+"
    r"|(?:eslint|prettier)\.config\.\w+|\.(?!env|babel|swc)[\w.-]+|(?:licen[cs]e|notice|contributors)[\w.-]*)$"
)
_LOCKS = (
    r"(?:^|/)(?:[\w.-]*(?:requirements|constraints)[\w./-]*\.(?:txt|in)|[\w.-]+\.lockb?|[\w-]+-lock\.(?:json|yaml)"
    r"|go\.(?:mod|sum)|Pipfile|setup\.py|environment\.ya?ml|pom\.xml|build\.gradle(?:\.kts)?|pnpm-workspace\.yaml)$"
)
_HAVE_DEPENDENCY_SECTIONS = ("pyproject.toml", "setup.cfg", "package.json", "Cargo.toml")
_DEPENDENCY_SECTIONS = [
    *("project.dependencies", "project.optional-dependencies", "dependency-groups", "build-system", "tool.uv"),
    *("tool.poetry.dependencies", "tool.poetry.group", "options", "options.extras_require", "dependencies"),
    *("devDependencies", "peerDependencies", "optionalDependencies", "overrides", "resolutions", "pnpm"),
    *("dev-dependencies", "build-dependencies", "workspace", "features", "target"),
]


def files_by_kind(facts: Facts) -> dict[Kind, list[Change]]:
    """Code counts as `refactor`, which it has yet to prove."""
    kinds = [(_kind_of_file(change), change) for change in facts.changes if change.kind != OWN]
    found = {kind: [change for own, change in kinds if own == kind] for kind in _MOST_DEMANDING_FIRST}
    return {kind: changes for kind, changes in found.items() if changes}


def claimed_kind(facts: Facts) -> Kind | None:
    return "fix" if facts.task.selectors else next(iter(files_by_kind(facts)), None)


def code_to_compare(facts: Facts) -> list[Change]:
    """With their changed lines. Not files that only moved, or only lose functions and classes."""
    code = files_by_kind(facts).get("refactor", [])
    moved = {each.moved for each in code if each.moved and does_the_same(each.path, each.moved, each.new)}
    code = [each for each in code if (each.moved if each.exists else each.old) not in moved]
    names = removed_names(code)
    return [rewritten(each) for each in code if not _only_removes(each, names)]


def removed_definitions(facts: Facts) -> set[str]:
    return removed_names(files_by_kind(facts).get("refactor", []))


def files_without_a_suite(facts: Facts) -> list[str]:
    """Changed files of a project that lies beside all those whose suites are run."""
    projects = [
        f"{each}/".removeprefix("./") for each in (facts.task.folder, *(p.folder for p in facts.task.other_projects))
    ]
    paths = (change.path for kind, own in files_by_kind(facts).items() if kind != "no-code" for change in own)
    return [
        path
        for path in paths
        if not any(path.startswith(each) or each.startswith(path[: path.rfind("/") + 1]) for each in projects)
    ]


def why_no_refactor(facts: Facts, unexecuted: dict[str, list[int]] | None) -> str:
    """Empty if the runs show that the changed code behaves as it did."""
    if not (code := code_to_compare(facts)):
        return ""
    options = facts.task.options
    behaviour = behaviour_of(known(facts.nearby)) if options.nearby else None
    if behaviour and behaviour.examples:
        example = behaviour.examples[0]
        return f"`{example.input}` gave `{example.before}` and now gives `{example.after}`, which no test asks for"
    if missed := unexecuted_code(facts, unexecuted):
        return f"no test runs {listing(missed)}"
    if not (behaviour and options.mutants):
        why = (
            why_not_compared(known(facts.nearby))
            if options.nearby and options.mutants
            else "--nearby or --mutants is 0"
        )
        return f"it could not be compared with the old code: {why}"
    control = [each for each in known(facts.nearby).control if each.fate != "unbuilt"]
    exposed = [each for each in control if each.fate == "caught"]
    if new := next((each for each in control if each.kind == "hunk" and each not in exposed), None):
        return f"no test depends on what is new at {new.file}:{new.line}: the results are the same with `{new.after}`"
    if unproved := [change.path for change in code if all(each.file != change.path for each in exposed)]:
        return f"no input behaves differently, but the inputs might also miss a mistake in {listing(unproved)}"
    if len(exposed) < LEAST_EXPOSED * len(control):
        unseen = [f"`{each.after}`" for each in control if each not in exposed]
        return f"no input behaves differently, but they also miss {counted(len(unseen), 'mutant')}: {listing(unseen)}"
    return ""


def unexecuted_code(facts: Facts, unexecuted: dict[str, list[int]] | None) -> list[str]:
    """The first such line of each file that has to be compared."""
    compared = {change.path for change in code_to_compare(facts)}
    return [f"{path}:{lines[0]}" for path, lines in (unexecuted or {}).items() if path in compared]


@lru_cache(maxsize=4096)
def _kind_of_file(change: Change) -> Kind:
    path, old, new = change.path, change.old, change.new
    if change.kind == DOCS or (change.kind != TEST and re.search(_NO_CODE, path) and not change.steers_runner):
        return "no-code"
    if path.rpartition("/")[2] in _HAVE_DEPENDENCY_SECTIONS and (old or new):
        before, after = (sections.split(path, each, _DEPENDENCY_SECTIONS)[0] for each in (old, new))
        return "dependencies" if before != after else "tests" if change.steers_runner else "no-code"
    if does_the_same(path, old, new):
        return "no-code"
    if change.kind in (TEST, CONFIG):
        return "tests"
    if path.endswith(".rs") and does_the_same(path, split_tests(old)[0].strip(), split_tests(new)[0].strip()):
        return "tests"
    return "dependencies" if re.search(_LOCKS, path) else "refactor"


def _only_removes(change: Change, names: set[str]) -> bool:
    """Those definitions, and the mentions of them in imports and lists of exports."""
    went, came = edits(change)
    others = [each for each in went if names.isdisjoint(each.owners) and each.shape]
    listed = (each for each in others if re.search(r"\b(?:import|export|exports|use|__all__)\b", each.shape))
    words = [set(re.findall(r"\w+", each.shape)) for each in listed]
    is_shortened = all(any(set(re.findall(r"\w+", each.shape)) < was for was in words) for each in came)
    is_about_them = len(went) > len(others) or (went and all(names & was for was in words))
    return bool(is_about_them) and len(others) == len(words) and is_shortened
