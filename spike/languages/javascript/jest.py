"""jest."""

from spike.languages.javascript.project import script_for
from spike.languages.javascript.runner import FALSE_EXPECTATIONS, THROW, JavaScriptRunner, installed_script, layout_with
from spike.languages.runners.base import Job, Launch
from spike.languages.runners.run_setup import with_command


class Jest(JavaScriptRunner):
    name = "jest"
    script: str = "jest/bin/jest.js"
    layout = layout_with(["jest.config.*", "jest.*.config.*", "jest.setup.*", "jest-setup.*", "setupTests.*"], ["jest"])
    canary_bodies = THROW | FALSE_EXPECTATIONS
    reads_every_source = True

    def launch(self, job: Job) -> Launch:
        script = script_for(job.cwd, self.name)
        canaries = self.add_canaries(job, 'globalThis.test ? globalThis : require("@jest/globals")')
        files = self.files_of(job)
        # --ci: a snapshot that is missing fails, instead of being written.
        arguments = ["--ci", "--bail=0", "--coverage=false", "--watchman=false", *self.name_filter(job, canaries)]
        arguments += ["--runTestsByPath", *(f"./{file}" for file in files)] if files else []
        jest = str(installed_script(job.cwd, self.script) or self.script)
        default = [job.program, *script.kept_for_node(), jest, *script.kept(narrowing=not files)]
        return self.probed(job, with_command(job, default, arguments), script.variables)


RUNNER = Jest()
