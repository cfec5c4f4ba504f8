"""The folder in which a case keeps the counter-tests from hardening. The case's key `hardened` names it.

PATCH/        the tests that were written against one patch, and that the case's solution passes
PATCH.json    says that the patch has been challenged; it is written after those tests
"""

from collections.abc import Mapping
from dataclasses import field
from pathlib import Path

from spike.evals.cases.writing import SuiteFile
from spike.evals.suites.case import Case
from spike.evidence.bundle.writing import write_files
from spike.model.frozen import frozen
from spike.model.serialization import decode, encode
from spike.system.files import files_under, read_if_file, write_atomically
from spike.system.scratch import folder_appearing


@frozen
class ChallengedPatch:
    """`PATCH.json`."""

    judged_with: str = ""  # a digest of the case, with the counter-tests that it had when `killed_by` was worked out
    killed_by: list[str] = field(default_factory=list)  # the counter-tests that kill the patch


class HardenedTests:
    """One case's folder, which is made when it first gets something."""

    def __init__(self, suite: SuiteFile, case: Case) -> None:
        self.folder = case.hardened
        self._suite = suite
        self._case_id = case.id

    def record_of(self, patch_id: str) -> ChallengedPatch | None:
        """Read what is known of a patch. Returns None if it has not been challenged."""
        path = self.folder / f"{patch_id}.json" if self.folder else None
        content = read_if_file(path) if path else None
        return decode(ChallengedPatch, content, str(path)) if content else None

    def files_apart_from(self, patch_id: str) -> dict[str, bytes]:
        """Read the tests that were kept from the other patches."""
        if self.folder is None:
            return {}
        names = [name for name in files_under(self.folder) if "/" in name and not name.startswith((".", patch_id))]
        return {name: (self.folder / name).read_bytes() for name in names}

    def keep(self, patch_id: str, files: Mapping[str, bytes]) -> None:
        """Store the tests that were written against a patch, and note that it has been challenged."""
        if files:
            with folder_appearing(self._made() / patch_id) as folder:
                write_files(folder, files)
        self.note(patch_id, ChallengedPatch())

    def note(self, patch_id: str, record: ChallengedPatch) -> None:
        """Write what is known of a patch."""
        write_atomically(self._made() / f"{patch_id}.json", encode(record))

    def _made(self) -> Path:
        if self.folder is None:
            self.folder = self._suite.attach_folder(self._case_id, "hardened")
        return self.folder
