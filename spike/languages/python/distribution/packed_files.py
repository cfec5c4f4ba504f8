"""Which of a Python project's files its settings put into a wheel. Paths lead from the project's folder."""

import posixpath
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from typing import Any

from spike.languages.python.distribution.settings import Settings
from spike.model.globs import compile_globs


def packed_files(settings: Settings, manifest_in: str, files: Collection[str]) -> dict[str, set[str]]:
    """List the files under the name of the build tool. The result is empty if spike does not know that tool."""
    if "setuptools" in settings.backend:
        return {"setuptools": _of_setuptools(settings, manifest_in, files)}
    if "hatch" in settings.backend:
        build = _hatch_options(settings)
        included = [f"/{path}" for key in ("packages", "only-include") for path in build.get(key, [])]
        return {"hatch": _chosen(included + build.get("include", []), build.get("exclude", []), files)}
    if "poetry" in settings.backend:
        included = [f"/{path}" for path in _packages_of_poetry(settings)]
        return {"poetry": _chosen(included, settings.tools.get("poetry", {}).get("exclude", []), files)}
    return {}


def named_packages(settings: Settings) -> Iterator[tuple[str, str]]:
    """List the packages and modules that the settings name, each as its manifest and its path without a suffix."""
    options = settings.setuptools
    packages = options.get("packages", [])
    names = [*options.get("py_modules", []), *([] if isinstance(packages, dict) else packages)]
    yield from ((settings.source_of_setuptools, _folder_of(name, options)) for name in names)
    if isinstance(packages, dict):
        yield from ((settings.source_of_setuptools, root) for root in packages.get("find", {}).get("where", []))
    paths = [*_hatch_options(settings).get("packages", []), *_packages_of_poetry(settings)]
    yield from (("pyproject.toml", path.removesuffix(".py")) for path in paths if "*" not in path)


def _hatch_options(settings: Settings) -> dict[str, Any]:
    build = settings.tools.get("hatch", {}).get("build", {})
    return {**build, **build.get("targets", {}).get("wheel", {})}


def _packages_of_poetry(settings: Settings) -> list[str]:
    packages = settings.tools.get("poetry", {}).get("packages", [])
    return [posixpath.normpath(posixpath.join(entry.get("from", ""), entry.get("include", ""))) for entry in packages]


def _chosen(included: list[str], excluded: list[str], files: Collection[str]) -> set[str]:
    """Apply lists of globs. Without any to include, the tool finds the project's packages by itself."""
    if not included:
        included = [f"/{folder}" for folder in _usual_packages(files)]
    chosen = compile_globs([*included, *(f"!{glob}" for glob in excluded)])
    return {path for path in files if chosen.match(path)}


def _usual_packages(files: Collection[str]) -> set[str]:
    markers = [path for path in files if path.endswith("/__init__.py")]
    return {posixpath.dirname(path) for path in markers if path.removeprefix("src/").count("/") == 1}


def _folder_of(package: str, options: dict[str, Any]) -> str:
    folders = options.get("package_dir", {})
    names = package.split(".")
    for count in range(len(names), -1, -1):
        if (start := folders.get(".".join(names[:count]))) is not None:
            return posixpath.normpath(posixpath.join(start, *names[count:]))
    return "/".join(names)


def _packages_of_setuptools(options: dict[str, Any], files: Collection[str]) -> dict[str, str]:
    """Give the folder of each package that is packed."""
    packages = options.get("packages", [] if "py_modules" in options else {})
    if not isinstance(packages, dict):
        return {name: _folder_of(name, options) for name in packages}
    search = packages.get("find", {})
    has_src = any(path.startswith("src/") and path.endswith(".py") for path in files)
    usual_root = options.get("package_dir", {}).get("", "src" if has_src else ".")
    folders = {posixpath.dirname(path) for path in files if path.endswith(".py")}
    found = {}
    for root in search.get("where", [usual_root]):
        for folder in folders:
            name = posixpath.relpath(folder or ".", root).replace("/", ".")
            is_included = any(fnmatchcase(name, glob) for glob in search.get("include", ["*"]))
            if is_included and not any(fnmatchcase(name, glob) for glob in [".*", *search.get("exclude", [])]):
                found[name] = folder
    return found


def _of_setuptools(settings: Settings, manifest_in: str, files: Collection[str]) -> set[str]:
    options = settings.setuptools
    packages = _packages_of_setuptools(options, files)
    # What is no part of a package that users import, such as a folder of scripts, may come and go.
    tops = {name.partition(".")[0] for name, folder in packages.items() if f"{folder}/__init__.py" in files}
    packages = {name: folder for name, folder in packages.items() if name.partition(".")[0] in tops}
    modules = {f"{_folder_of(name, options)}.py" for name in options.get("py_modules", [])}
    if "packages" not in options and not modules:
        modules = {path for path in files if path.removeprefix("src/").count("/") == 0 and not packages}
    listed = _listed_in(manifest_in, files) if options.get("include_package_data") else set()
    takes_what_git_has = options.get("include_package_data") and "setuptools_scm" in settings.tools

    packed = set(modules)
    for name, folder in packages.items():
        for path in files:
            relative = path.removeprefix(folder + "/")
            if relative == path:
                continue
            if path.endswith(".py"):
                is_packed = "/" not in relative
            else:
                is_data = takes_what_git_has or path in listed or _is_named(relative, name, options, "package_data")
                is_packed = is_data and not _is_named(relative, name, options, "exclude_package_data")
            if is_packed:
                packed.add(path)
    return packed


def _is_named(relative: str, package: str, options: dict[str, Any], key: str) -> bool:
    globs = [glob for owner in ("", "*", package) for glob in options.get(key, {}).get(owner, [])]
    return any(fnmatchcase(relative, glob.replace("**/", "")) for glob in globs)


def _listed_in(manifest_in: str, files: Collection[str]) -> set[str]:
    """Follow the commands of a `MANIFEST.in`."""
    listed: set[str] = set()
    for line in manifest_in.splitlines():
        command, *words = line.partition("#")[0].split() or [""]
        if command in ("graft", "prune"):
            globs = [f"{word.rstrip('/')}/*" for word in words]
        elif command.startswith("recursive-"):
            globs = [f"{words[0].rstrip('/')}/{between}{glob}" for glob in words[1:] for between in ("", "*/")]
        else:
            globs = [f"*{glob}" for glob in words] if command.startswith("global-") else words
        matching = {path for path in files if any(fnmatchcase(path, glob) for glob in globs)}
        listed = listed - matching if command == "prune" or command.endswith("exclude") else listed | matching
    return listed
