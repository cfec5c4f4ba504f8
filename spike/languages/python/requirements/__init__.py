"""Which packages a Python project asks for, and which are installed. The methods are described in `Requirements`."""

import posixpath
import re
from typing import TYPE_CHECKING

from spike.languages.python.requirements import lock_files, manifests
from spike.languages.python.requirements.notation import Entry, is_in_range, is_meant_for
from spike.languages.python.requirements.pip_files import entries_of_pip_file
from spike.languages.requirements import ReadFile, Requirement, Requirements
from spike.model.task import Toolchain

if TYPE_CHECKING:
    from spike.languages.ecosystem import Ecosystem

_READER_BY_NAME = {
    "pyproject.toml": manifests.entries_of_pyproject,
    "setup.cfg": manifests.entries_of_setup_cfg,
    "setup.py": manifests.entries_of_setup_py,
    "Pipfile": manifests.entries_of_pipfile,
    "uv.lock": lock_files.entries_of_uv_lock,
    "poetry.lock": lock_files.entries_of_poetry_or_pdm_lock,
    "pdm.lock": lock_files.entries_of_poetry_or_pdm_lock,
    "Pipfile.lock": lock_files.entries_of_pipfile_lock,
}
_PIP_FILE = r"(?i)(?:requirements|constraints)[\w./-]*\.(?:txt|in)$"  # dev-requirements.txt, requirements/base.in


class PythonRequirements(Requirements):
    """Reads the files of pip, setuptools, uv, Poetry, PDM and Pipenv."""

    def reads(self, path: str) -> bool:
        return posixpath.basename(path) in _READER_BY_NAME or bool(re.search(_PIP_FILE, path))

    def may_be_included(self, path: str) -> bool:
        return path.endswith((".txt", ".in"))

    def asked_in(self, path: str, read: ReadFile, toolchain: Toolchain) -> list[Requirement]:
        reader = _READER_BY_NAME.get(posixpath.basename(path))
        entries: list[Entry] = reader(read(path)) if reader else entries_of_pip_file(path, read)
        return [
            Requirement(entry.package, entry.versions, entry.file or path, entry.is_for_run_time)
            for entry in entries
            if is_meant_for(entry.marker, toolchain)
        ]

    def installed_versions(self, wanted: list[Requirement], ecosystem: "Ecosystem") -> dict[Requirement, list[str]]:
        toolchain = ecosystem.toolchain
        own_packages = {package.name for package in toolchain.own}
        installed = {}
        for requirement in wanted:
            if requirement.package not in own_packages:
                version = toolchain.packages.get(requirement.package)
                installed[requirement] = [] if version is None else [version]
        return installed

    def admits(self, requirement: Requirement, version: str) -> bool:
        return is_in_range(version, requirement.versions)


REQUIREMENTS = PythonRequirements()
