"""The runner that calls each test function in a shell of its own."""

import re

from spike.languages.runners.base import Job, Launch, Runner
from spike.model.runs import Results
from spike.model.task import Layout

_RUN_AND_REPORT = """
for file in "$@"; do
    for name in $(grep -o '^test_[a-z_]*' "$file"); do
        sh -ec ". ./$file; $name" >/dev/null && echo "passed $file::$name" || echo "failed $file::$name"
    done
done
"""


class Sh(Runner):
    """Prints a line for each test, such as `passed tests/test_a.sh::test_b`, and reads those lines back."""

    name = "sh"
    suffixes = (".sh",)
    layout = Layout(tests=["test_*.sh"])

    def launch(self, job: Job) -> Launch:
        whole_suite = sorted(str(file.relative_to(job.root)) for file in job.root.rglob("test_*.sh"))
        return Launch(["sh", "-c", _RUN_AND_REPORT, "sh", *(job.test_files or whole_suite)])

    def read(self, job: Job, output: bytes) -> Results:
        results = Results(started=True)
        for outcome, test in re.findall(r"(?m)^(passed|failed) (.+)$", output.decode(errors="replace")):
            results.add(test, outcome)
        return results


RUNNER = Sh()
