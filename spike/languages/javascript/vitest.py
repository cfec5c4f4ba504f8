"""vitest."""

from pathlib import Path

from spike.languages.javascript.project import configured_files, script_for
from spike.languages.javascript.runner import FALSE_EXPECTATIONS, THROW, JavaScriptRunner, installed_script, layout_with
from spike.languages.runners.base import Job, Launch
from spike.languages.runners.run_setup import with_command


class Vitest(JavaScriptRunner):
    name = "vitest"
    script: str = "vitest/vitest.mjs"
    layout = layout_with(
        ["vitest.config.*", "vitest.*.config.*", "vitest.workspace.*", "vitest.setup.*", "setupTests.*"], []
    )
    canary_bodies = THROW | FALSE_EXPECTATIONS

    def configured_files(self, root: Path, folder: str) -> list[str]:
        """With no config of its own it reads Vite's, even one that is written later."""
        has_own = any((root / folder).glob("vitest.config.*"))
        return configured_files(root, folder, self.name, self.setup_options, None if has_own else "vite.config")

    def launch(self, job: Job) -> Launch:
        script = script_for(job.cwd, self.name)
        canaries = self.add_canaries(job, "spikeVitest", imports='import * as spikeVitest from "vitest";')
        files = [str(job.cwd / file) for file in self.files_of(job)]
        arguments = ["--run", "--bail=0", "--no-coverage.enabled", *self.name_filter(job, canaries), *files]
        vitest = str(installed_script(job.cwd, self.script) or self.script)
        default = [job.program, *script.kept_for_node(), vitest, *script.kept(narrowing=not files)]
        return self.probed(job, with_command(job, default, arguments), script.variables)


RUNNER = Vitest()
