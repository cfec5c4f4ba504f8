"""The runner for jest.

Its *probe*, `probes/spike_jest.cjs`, reports each test to spike. A *canary* is an added test that must fail, or else
the runner has been rigged.
"""

from spike.languages.javascript.runner import PackagedRunner, layout_with
from spike.languages.runners.base import Job, Launch
from spike.languages.runners.run_setup import text_of

_ALWAYS = (
    "--ci",  # a snapshot that is missing fails, instead of being written
    "--bail=0",
    "--watchman=false",
)


class Jest(PackagedRunner):
    """Runs the project's own jest, with a probe that is its results processor."""

    name = "jest"
    failure_heading = r"  ● (?!Console$)"
    assertion_line = r"\s+> +\d+ \|"
    script = "jest/bin/jest.js"
    without_coverage = "--coverage=false"
    layout = layout_with(
        config=["jest.config.*", "jest.*.config.*", "jest.setup.*", "jest-setup.*", "setupTests.*"],
        sections=["jest"],
    )
    reads_every_source = True

    def launch(self, job: Job) -> Launch:
        canaries = self.add_canaries(job, tools='globalThis.test ? globalThis : require("@jest/globals")')
        arguments = [*_ALWAYS, *self.name_filter(job, canaries)]
        if job.tests.despite_config:
            arguments += _options_to_take_any_file(job)
        if files := self.files_to_run(job):
            arguments += ["--runTestsByPath", *(f"./{file}" for file in files)]
        return self.launch_with(job, arguments)


def _options_to_take_any_file(job: Job) -> list[str]:
    """Override how the config picks test files. jest refuses `testMatch` together with `testRegex`."""
    configs = [*job.cwd.glob("jest*.config.*"), job.cwd / "package.json"]
    uses_a_regex = any("testRegex" in text_of(config) for config in configs)
    return ["--testRegex=." if uses_a_regex else "--testMatch=**/*", "--testPathIgnorePatterns=/node_modules/"]


RUNNER = Jest()
