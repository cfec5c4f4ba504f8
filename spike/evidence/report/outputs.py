"""What the tests, the steps and the user's commands printed or left behind, cut to a size that a report can hold.

All of it is read from the bundle, a verdict's folder of evidence. A step is one `spike verify`.
"""

import base64
import re
import shlex

from spike.checks.commands import CommandRuns
from spike.evidence.bundle.reading import Evidence
from spike.evidence.bundle.writing import step_diff_name, step_output_name
from spike.judge.rule import OUTPUT_OF_THE_TEST, FailureOutput
from spike.model.frozen import frozen
from spike.model.limits import MIB
from spike.model.runs import Run
from spike.model.text import with_short_rulers
from spike.model.timebox import Step
from spike.model.unified_diff import FileDiff, parse_diff
from spike.system.files import files_under

_MOST_STEP_DIFF_LINES = 300
_BYTES_FROM_THE_START = 4000  # of a long output
_BYTES_FROM_THE_END = 8000
_BYTES_FOR_IMAGES = 16 * MIB  # of all the artifacts together
_BYTES_TO_TELL_BINARY = 8000  # a file is binary if these hold a zero, as git has it
_IMAGE_TYPES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif", b"RIFF": "image/webp"}
_HEADING_OF_FAILURES = r"(?m)^=+ (?:FAILURES|ERRORS) =+$"  # pytest's `===== FAILURES =====`


@frozen
class ShownStep:
    """One `spike verify`, with what it printed and the edits that were made before it."""

    step: Step
    command: str
    output: str
    diff: list[FileDiff]


@frozen
class ShownCommand:
    """A command that was given with `--check`."""

    command: str
    has_passed: bool
    output: str


@frozen
class Artifact:
    """A file that such a command left. It has neither `image` nor `text` if it cannot be shown."""

    name: str
    size: int
    image: str | None = None  # a data URL
    text: str | None = None


def excerpt(content: bytes) -> str:
    """Decode an output, and leave out its middle if it is long."""
    if len(content) > _BYTES_FROM_THE_START + _BYTES_FROM_THE_END:
        content = content[:_BYTES_FROM_THE_START] + b"\n[...]\n" + content[-_BYTES_FROM_THE_END:]
    return content.decode(errors="replace")


def excerpt_of_file(evidence: Evidence, name: str) -> str:
    """Read an excerpt of one of the bundle's files. It is empty if there is no such file."""
    return excerpt(evidence.read(name) or b"")


def failure_output(evidence: Evidence, wanted: FailureOutput) -> str:
    """Find what the runner printed in the narrowest run in which a rule's tests failed. It is empty if none did."""
    if wanted == OUTPUT_OF_THE_TEST:
        return _from_the_first_failure(excerpt_of_file(evidence, "pytest.out"))
    for label in wanted.labels:
        for name, run in evidence.runs.items():
            if run.label == label and _has_failures(run):
                return _from_the_first_failure(excerpt_of_file(evidence, f"{name}.out"))
    return ""


def shown_step(evidence: Evidence, step: Step) -> ShownStep:
    """Read a step's output and its diff from the bundle."""
    streams = (step.end.stdout, step.end.stderr) if step.end else ()
    names = [step_output_name(stream.kept) for stream in streams if stream and stream.kept]
    diff = evidence.read(step_diff_name(step.number)) or b""
    return ShownStep(
        step=step,
        command=shlex.join(step.begin.command),
        output="".join(excerpt_of_file(evidence, name) for name in names),
        diff=parse_diff(diff.split(b"\n"), _MOST_STEP_DIFF_LINES),
    )


def shown_commands(evidence: Evidence) -> list[ShownCommand]:
    """List the `--check` commands that were run, with their outputs."""
    labels = CommandRuns.labels()
    return [
        ShownCommand(run.command, run.succeeded, excerpt_of_file(evidence, f"{name}.out"))
        for name, run in evidence.runs.items()
        if run.label in labels
    ]


def artifacts(evidence: Evidence) -> list[Artifact]:
    """List the bundle's artifacts. Images are embedded for as long as there is room for them."""
    found = []
    bytes_left = _BYTES_FOR_IMAGES
    for name in files_under(evidence.folder / "artifacts"):
        content = evidence.required(f"artifacts/{name}")
        image_type = _image_type(content)
        if image_type and len(content) <= bytes_left:
            bytes_left -= len(content)
            url = f"data:{image_type};base64,{base64.b64encode(content).decode()}"
            found.append(Artifact(name, len(content), image=url))
        elif b"\0" in content[:_BYTES_TO_TELL_BINARY]:
            found.append(Artifact(name, len(content)))
        else:
            found.append(Artifact(name, len(content), text=excerpt(content)))
    return found


def _image_type(content: bytes) -> str | None:
    for first_bytes, image_type in _IMAGE_TYPES.items():
        if content.startswith(first_bytes):
            return image_type
    return None


def _has_failures(run: Run) -> bool:
    return bool(run.results.failures() or run.results.outside_errors)


def _from_the_first_failure(output: str) -> str:
    """Leave out the list of plugins and the progress that pytest prints first."""
    heading = re.search(_HEADING_OF_FAILURES, output)
    return with_short_rulers(output[heading.start() :] if heading else output)
