"""What a JavaScript project's own files say about its tests: which runner, with which options and set-up files."""

import json
import posixpath
import re
from pathlib import Path
from typing import Any

from spike.languages.javascript import LANGUAGE
from spike.languages.javascript.npm_script import Script, read_script
from spike.languages.javascript.options import OptionNames
from spike.languages.runners.run_setup import text_of

# The keys of a config, and the options, whose values name files that run before or around the tests.
SETUP_KEYS = (r"setupFiles\w*", "globalSetup", "globalTeardown", "testEnvironment", "testRunner", "snapshotSerializers")

_RUNNER_BY_IMPORT = {"node:test": "node", "vitest": "vitest", "@jest/globals": "jest"}
# The order in the next two matters: of runners with equally strong signs in a project, the first is chosen.
_CALLS_IN_A_SCRIPT = {"vitest": r"\bvitest\b", "jest": r"\bjest\b", "node": r"\b(?:node|tsx)\b.* --test\b"}
_PACKAGED_RUNNERS = ("vitest", "jest")

_IMPORTED_MODULE = r"""(?:from|require\(|import\(?)\s*["']([^"']+)["']"""
_SETUP_ENTRY = rf"""(?x)
    (?: {"|".join(SETUP_KEYS)} ) ["']? \s* : \s*
    ( \[ [^]]* \] | [^,\n]* )     # a list, or one value
"""
_QUOTED_PATH = r"""["'`](?:<rootDir>/)?([^"'`]+)["'`]"""
_MEASURES_COVERAGE = r"--(?:[\w-]+-)?coverage\b|collectCoverage\b|\benabled\b"
# A config may take its threshold from a preset or from another file.
_SETS_A_THRESHOLD = r"(?i)threshold|--test-coverage-(?:lines|branches|functions)|\bpreset\b|\.\.\.\w|mergeConfig"
_VITE_CONFIG = r"(?:^|/)vite\.config\.\w+$"


def manifest_of(folder: Path) -> dict[str, Any]:
    """Read a folder's package.json. One that is missing or broken is empty."""
    try:
        manifest = json.loads(text_of(folder / "package.json").lstrip("\ufeff"))
    except (ValueError, RecursionError):
        return {}
    return manifest if isinstance(manifest, dict) else {}


def dependencies_of(folder: Path) -> set[str]:
    """List the packages that a folder's package.json asks for, including those for development."""
    manifest = manifest_of(folder)
    names: set[str] = set()
    for key in ("dependencies", "devDependencies"):
        if isinstance(manifest.get(key), dict):
            names.update(manifest[key])
    return names


def runner_for(root: Path, test_file: str) -> str | None:
    """Name a test file's runner, by what the file imports, or else by the nearest folder that sets one up."""
    if not test_file.endswith(LANGUAGE.suffixes):
        return None
    for module in re.findall(_IMPORTED_MODULE, text_of(root / test_file)):
        if module in _RUNNER_BY_IMPORT:
            return _RUNNER_BY_IMPORT[module]
    for folder in Path(test_file).parents:
        if runners := runners_set_up_in(root / folder):
            return runners[0]
    return None


def runners_set_up_in(folder: Path) -> list[str]:
    """List the runners that a folder's files mention, with the strongest sign first."""
    script = _test_script(folder)
    mentioned = dependencies_of(folder).union(manifest_of(folder))  # jest's config may be a key of package.json
    called = [name for name, call in _CALLS_IN_A_SCRIPT.items() if re.search(call, script)]
    configured = [name for name in _PACKAGED_RUNNERS if any(folder.glob(f"{name}.config.*"))]
    declared = [name for name in _PACKAGED_RUNNERS if name in mentioned]
    return called + configured + declared


def script_for(folder: Path, runner: str) -> Script:
    """Read how a folder's `test` script calls this runner."""
    return read_script(_test_script(folder), runner)


def has_coverage_threshold(folder: Path, configs: list[Path]) -> bool:
    """Tell whether the `test` script or one of these configs seems to measure coverage and to set a threshold."""
    text = "\n".join([_test_script(folder), *map(text_of, configs)])
    settings = json.dumps(manifest_of(folder).get("jest", ""))
    return all(re.search(sign, text + settings) for sign in (_MEASURES_COVERAGE, _SETS_A_THRESHOLD))


def configured_files(
    root: Path, folder: str, runner: str, options: OptionNames, default_config: str | None = None
) -> list[str]:
    """List the files that the test script and the runner's config name as config or set-up, from the root.

    `options` are those whose values name such files. `default_config` is one that is read unasked, without its suffix.
    """
    project = root / folder
    names = [name.removeprefix("<rootDir>/") for name in script_for(project, runner).values(options)]
    if default_config:
        names += [default_config + suffix for suffix in LANGUAGE.suffixes]
    configs = [*project.glob(f"{runner}.config.*"), project / "package.json", *(project / name for name in names)]
    for config in configs:
        names += _setup_files_in(text_of(config))

    files = set()
    for name in names:
        for suffix in ("", *LANGUAGE.suffixes):  # a module may be named without its suffix
            path = posixpath.normpath(posixpath.join(folder, name)) + suffix
            # Vite's config counts even if it is written later.
            counts = (root / path).is_file() or re.search(_VITE_CONFIG, path)
            if counts and not path.startswith(("../", "/")):
                files.add(path)
    return sorted(files)


def _setup_files_in(config: str) -> list[str]:
    """Find the paths in entries such as `setupFiles: ["<rootDir>/boot.js"]`. A config is code, so it is not run."""
    paths = []
    for value in re.findall(_SETUP_ENTRY, config):
        paths += re.findall(_QUOTED_PATH, value)
    return paths


def _test_script(folder: Path) -> str:
    scripts = manifest_of(folder).get("scripts")
    return str(scripts.get("test", "")) if isinstance(scripts, dict) else ""
