"""The runner for vitest.

Its *probe*, `probes/spike_vitest.mjs`, reports each test to spike. A *canary* is an added test that must fail, or else
the runner has been rigged.
"""

from pathlib import Path

from spike.languages.javascript.project import configured_files
from spike.languages.javascript.runner import PackagedRunner, layout_with
from spike.languages.runners.base import Job, Launch

_ALWAYS = ("--run", "--bail=0")


class Vitest(PackagedRunner):
    """Runs the project's own vitest, with a probe that is one of its reporters."""

    name = "vitest"
    script = "vitest/vitest.mjs"
    without_coverage = "--no-coverage.enabled"
    layout = layout_with(
        config=["vitest.config.*", "vitest.*.config.*", "vitest.workspace.*", "vitest.setup.*", "setupTests.*"],
        sections=[],
    )

    def configured_files(self, root: Path, folder: str) -> list[str]:
        if any((root / folder).glob("vitest.config.*")):
            return super().configured_files(root, folder)
        # With no config of its own it reads Vite's, even one that is written later.
        return configured_files(root, folder, self.name, self.setup_options, default_config="vite.config")

    def launch(self, job: Job) -> Launch:
        canaries = self.add_canaries(job, tools="spikeVitest", imports='import * as spikeVitest from "vitest";')
        files = [str(job.cwd / file) for file in self.files_to_run(job)]
        return self.launch_with(job, [*_ALWAYS, *self.name_filter(job, canaries), *files])


RUNNER = Vitest()
