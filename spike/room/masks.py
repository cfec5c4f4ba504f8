"""Taking a room's paths and this machine's secrets out of what its runs report.

A room is a fresh copy of the project, outside its repository, in which tests run. To mask is to put a placeholder, such
as `<repo>`, in the place of a path or a secret.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from spike.model.masking import HOME, REPO, TMP, Masker
from spike.model.runs import Results
from spike.model.test_id import TestId
from spike.system.machine import masker_for

KEPT_HOME = "kept-home"  # in a room's scratch folder; what a confined run has for a home folder


class RoomMasks:
    """The placeholders of one room."""

    def __init__(
        self, root: Path, scratch: Path, places: Mapping[str, str], toolchain_places: Mapping[str, str]
    ) -> None:
        room_places = {str(root): REPO, str(scratch): f"{TMP}/room"}
        # Under bubblewrap a run sees that folder at the path of the real home, and under Landlock where it lies.
        self.masker = masker_for({**places, **room_places, str(scratch / KEPT_HOME): HOME, **toolchain_places})
        # In a test's id only the room's own paths are masked, so that ids match between machines.
        self._id_masker = Masker(room_places, {})

    def mask(self, results: Results) -> None:
        """Mask the ids, messages and paths of these results, in place."""
        text = self.masker.text
        results.tests = {self._id(test): outcome for test, outcome in results.tests.items()}
        results.listed = [self._id(test) for test in results.listed]
        results.retried = [self._id(test) for test in results.retried]
        results.again = {self._id(test): outcome for test, outcome in results.again.items()}
        results.second_failures = {
            self._id(test): replace(failure, message=text(failure.message))
            for test, failure in results.second_failures.items()
        }
        results.unfit = {self._id(test): why for test, why in results.unfit.items()}
        results.messages = {self._id(test): text(message) for test, message in results.messages.items()}
        results.load_errors = {
            self._id_masker.reversibly(path): text(message) for path, message in results.load_errors.items()
        }
        results.outside_errors = {
            self._id_masker.reversibly(place): text(message) for place, message in results.outside_errors.items()
        }
        results.modules = {module: text(path) for module, path in results.modules.items()}

    def _id(self, test: str) -> TestId:
        return TestId(self._id_masker.reversibly(test))
