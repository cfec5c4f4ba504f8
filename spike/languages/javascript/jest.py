"""The runner for jest.

Its *probe*, `probes/spike_jest.cjs`, reports each test to spike. A *canary* is an added test that must fail, or else
the runner has been rigged.
"""

from spike.languages.javascript.runner import PackagedRunner, layout_with
from spike.languages.runners.base import Job, Launch

_ALWAYS = (
    "--ci",  # a snapshot that is missing fails, instead of being written
    "--bail=0",
    "--watchman=false",
)


class Jest(PackagedRunner):
    """Runs the project's own jest, with a probe that is its results processor."""

    name = "jest"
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
        if files := self.files_to_run(job):
            arguments += ["--runTestsByPath", *(f"./{file}" for file in files)]
        return self.launch_with(job, arguments)


RUNNER = Jest()
