"""What a JavaScript project's own files say about its tests: which runner, with which options and setup files."""

import json
import posixpath
import re
import shlex
from dataclasses import field
from itertools import groupby
from pathlib import Path
from typing import Any

from spike.languages.runners.run_setup import text_of
from spike.model.frozen import frozen

SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_IMPORTS = {"node:test": "node", "vitest": "vitest", "@jest/globals": "jest"}
_IN_SCRIPT = {"vitest": r"\bvitest\b", "jest": r"\bjest\b", "node": r"\b(?:node|tsx)\b.* --test\b"}
SETUP_KEYS = r"setupFiles\w*|globalSetup|globalTeardown|testEnvironment|testRunner|snapshotSerializers"
Option = list[str]  # its name, then any values that are words of their own


@frozen
class Syntax:
    """Patterns for options' names, which are matched without dashes or regard to case.

    An option that is no known switch is taken to own the next word. If that is wrong, the runner still reads it right.
    """

    program: str
    switches: str
    replaced: str  # spike reports, and runs each test once and to the end
    narrowing: str  # these choose tests, so they hold for the suite and not where spike names the files
    lists: str = "(?!)"
    switch: str = ""  # what makes the program a test runner


SYNTAXES = {
    "node": Syntax(
        "node|tsx",
        r"test|testonly|testforceexit|testrandomize|testupdatesnapshots|watch|(enable|expose|trace|inspect)\w*"
        r"|experimental(?!loader|configfile|defaulttype|specifier|testisolation|testtag)\w*",
        r"test|(experimental)?testcoverage\w*|test(reporter\w*|shard|updatesnapshots|rerunfailures)|(watch|inspect)\w*"
        r"|tsconfig|cache",
        r"test(namepattern|skippattern|only)|experimentaltesttagfilter",
        switch="--test",
    ),
    "jest": Syntax(
        r"jest(\.js)?",
        r"i|runinband|verbose|silent|colors?|cache|forceexit|detect\w+|passwithnotests|logheapusage|(clear|reset)mocks",
        r"[bofu]|bail|ci|(collect)?coverage\w*|watch\w*|updatesnapshot|reporters|json|outputfile|testresultsprocessor"
        r"|only(changed|failures)|changed\w+|lastcommit|findrelatedtests|runtestsbypath|listtests|shard",
        r"t|testnamepattern|testpath(ignore)?patterns?|testmatch|testregex|(select|ignore)projects",
        r"roots|\w*projects|setupfiles\w*|\w+patterns|test(match|regex)|module(paths|directories|fileextensions)",
    ),
    "vitest": Syntax(
        r"vitest(\.mjs)?",
        r"globals|dom|isolate|typecheck|passwithnotests|allowonly|logheapusage|fileparallelism|color",
        r"[uw]|run|bail|coverage|watch|update|reporter|outputfile|ui|open|api|standalone|inspect\w*|changed|shard"
        r"|sincelastrun|lastfailed",
        r"t|testnamepattern|exclude|tagsfilter",
    ),
}


@frozen
class Script:
    syntax: Syntax
    variables: dict[str, str] = field(default_factory=dict)
    program: str = ""
    node_options: list[Option] = field(default_factory=list)  # as in `node --expose-gc node_modules/.bin/jest`
    options: list[Option] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)

    def kept(self, narrowing: bool) -> list[str]:
        dropped = self.syntax.replaced + ("" if narrowing else f"|{self.syntax.narrowing}")
        return _words_of(self.options, dropped)

    def kept_for_node(self) -> list[str]:
        return _words_of(self.node_options, SYNTAXES["node"].replaced)

    def values(self, names: str) -> list[str]:
        named = (option for option in (*self.node_options, *self.options) if _is_one_of(names, option[0]))
        return [value for name, *values in named for value in (*name.split("=", 1)[1:], *values)]


def read_script(script: str, runner: str) -> Script:
    syntax = SYNTAXES[runner]
    for command in _commands(script):
        words = [word for word in command if word not in ("cross-env", "env")]
        programs = [word.rpartition("/")[2] for word in words]
        at = next((at for at, program in enumerate(programs) if re.fullmatch(syntax.program, program)), None)
        if at is None or (syntax.switch and syntax.switch not in words):
            continue
        settings = (word.partition("=") for word in words[:at] if re.match(r"\w+=", word))
        variables = {name: re.sub(r"\$\{?\w+\}?", "", value).strip() for name, _, value in settings}
        for_node = words[programs.index("node") + 1 : at] if "node" in programs[:at] else []
        return Script(
            syntax, variables, programs[at], _parsed(for_node, SYNTAXES["node"])[0], *_parsed(words[at + 1 :], syntax)
        )
    return Script(syntax)


def _commands(script: str) -> list[list[str]]:
    """The words between a shell's operators."""
    lexer = shlex.shlex(re.sub(r"\s\d>", " >", script), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        runs = groupby(lexer, lambda word: bool(re.fullmatch(r"[();<>|&]+", word)))
        return [list(words) for is_operator, words in runs if not is_operator]
    except ValueError:
        return []


def _parsed(words: list[str], syntax: Syntax) -> tuple[list[Option], list[str]]:
    options: list[Option] = []
    operands: list[str] = []
    takes_one = False
    for at, word in enumerate(words):
        if word == "--":
            return options, operands + words[at + 1 :]
        if word.startswith("-"):
            options.append([word])
            takes_one = not ("=" in word or word.startswith("--no-") or _is_one_of(syntax.switches, word))
        elif options and (takes_one or word in ("true", "false") or _is_one_of(syntax.lists, options[-1][0])):
            options[-1].append(word)
            takes_one = False
        else:
            operands.append(word)
    return options, operands


def _words_of(options: list[Option], dropped: str) -> list[str]:
    """Without those whose value only a shell could work out."""
    plain = (option for option in options if not re.search(r"\$(?:[\w{(]|$)|`", " ".join(option)))
    return [word for option in plain if not _is_one_of(dropped, option[0]) for word in option]


def _is_one_of(names: str, option: str) -> bool:
    name = re.split("[=.]", option.removeprefix("--no-"))[0].replace("-", "")
    return re.fullmatch(names, name, re.IGNORECASE) is not None


def manifest_of(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads(text_of(folder / "package.json").lstrip("\ufeff"))
    except (ValueError, RecursionError):
        return {}
    return manifest if isinstance(manifest, dict) else {}


def dependencies_of(folder: Path) -> set[str]:
    tables = (manifest_of(folder).get(key) for key in ("dependencies", "devDependencies"))
    return {name for table in tables if isinstance(table, dict) for name in table}


def runner_for(root: Path, test_file: str) -> str | None:
    """By what the file imports, else by the nearest folder that has a say."""
    if not test_file.endswith(SUFFIXES):
        return None
    for module in re.findall(r"""(?:from|require\(|import\(?)\s*["']([^"']+)["']""", text_of(root / test_file)):
        if module in _IMPORTS:
            return _IMPORTS[module]
    return next((name for parent in Path(test_file).parents for name in runners_set_up_in(root / parent)), None)


def runners_set_up_in(folder: Path) -> list[str]:
    scripted = [name for name, sign in _IN_SCRIPT.items() if re.search(sign, _test_script(folder))]
    configured = [name for name in ("vitest", "jest") if any(folder.glob(f"{name}.config.*"))]
    declared = [name for name in ("vitest", "jest") if name in {*dependencies_of(folder), *manifest_of(folder)}]
    return scripted + configured + declared


def script_for(folder: Path, runner: str) -> Script:
    return read_script(_test_script(folder), runner)


def configured_files(root: Path, folder: str, runner: str, options: str, default: str | None = None) -> list[str]:
    """The files that the test script and the runner's config name as config or setup, from the root."""
    project = root / folder
    names = [name.removeprefix("<rootDir>/") for name in script_for(project, runner).values(options)]
    names += [default + suffix for suffix in SUFFIXES] if default else []
    configs = [*project.glob(f"{runner}.config.*"), project / "package.json", *(project / name for name in names)]
    for config in configs:
        for value in re.findall(rf"""(?:{SETUP_KEYS})["']?\s*:\s*(\[[^]]*\]|[^,\n]*)""", text_of(config)):
            names += re.findall(r"""["'`](?:<rootDir>/)?([^"'`]+)["'`]""", value)
    paths = (posixpath.normpath(posixpath.join(folder, name)) + end for name in names for end in ("", *SUFFIXES))
    wanted = (path for path in paths if (root / path).is_file() or re.search(r"(?:^|/)vite\.config\.\w+$", path))
    return sorted({path for path in wanted if not path.startswith(("../", "/"))})


def _test_script(folder: Path) -> str:
    scripts = manifest_of(folder).get("scripts")
    return str(scripts.get("test", "")) if isinstance(scripts, dict) else ""
