"""The runner for vitest.

Its *probe*, `probes/spike_vitest.mjs`, reports each test to spike. A *canary* is an added test that must fail, or else
the runner has been rigged.
"""

import json
import posixpath
from pathlib import Path

from spike.languages.javascript.project import configured_files
from spike.languages.javascript.runner import PackagedRunner, layout_with
from spike.languages.runners.base import Job, Launch
from spike.languages.runners.run_setup import writable_file

_ALWAYS = ("--run", "--bail=0")
_CONFIG_FOR_FILES = """
export default async (environment) => {
  const config = await (typeof own === "function" ? own(environment) : own);
  return { ...config, test: { ...config.test, include: %s, exclude: [] } };
};
"""


class Vitest(PackagedRunner):
    """Runs the project's own vitest, with a probe that is one of its reporters."""

    name = "vitest"
    failure_heading = r" FAIL  "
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
        options = _options_to_take(job, self.files_to_run(job)) if job.tests.despite_config else []
        return self.launch_with(job, [*_ALWAYS, *options, *self.name_filter(job, canaries), *files])


def _options_to_take(job: Job, files: list[str]) -> list[str]:
    """Write a config that is the project's own but includes just these files, for which vitest has no option."""
    own = [*sorted(job.cwd.glob("vitest.config.*")), *sorted(job.cwd.glob("vite.config.*"))]
    config = writable_file(job, posixpath.join(job.task.folder, "vitest.by-name.config.mjs"))
    if config is None:
        return []
    opening = f"import own from {json.dumps(f'./{own[0].name}')};" if own else "const own = {};"
    config.write_text(opening + _CONFIG_FOR_FILES % json.dumps(files))
    return [f"--config={config}"]


RUNNER = Vitest()
