"""spike's one public module. docs/frameworks.md is its manual.

Reviews and replays run in a process of their own, since spike adopts orphans, ends children and handles signals.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field
from typing import Any, TypeAlias, TypedDict, TypeVar, Unpack

from spike.judge import verdict
from spike.model import errors
from spike.model.frozen import frozen
from spike.model.serialization import FORMAT, as_data, from_data
from spike.system.descendants import watchdog

__all__ = ["CouldNotJudge", "Replay", "Verdict", "load_verdict", "replay", "review"]

_Path: TypeAlias = str | os.PathLike[str]
_Texts: TypeAlias = _Path | Sequence[_Path] | None  # for an option that can be repeated
_Result = TypeVar("_Result")
_FROM_THE_CALLERS_FOLDER = ("out", "sign", "cache", "holdout")


class CouldNotJudge(Exception):
    """There is no verdict. `exit` is the command's exit code, and `output` is what it printed on stderr."""

    def __init__(self, message: str, exit: int = errors.BUG, output: str = "") -> None:
        super().__init__(message)
        self.exit, self.output = exit, output


@frozen
class Verdict(verdict.Verdict):
    """The keys of `spike review --json`, as attributes."""

    format: int = FORMAT
    evidence: str | None = None


@frozen
class Replay(Verdict):
    """The keys of `spike replay --json`, as attributes. The verdict is the one that was reproduced."""

    ran: bool = False
    dispute: str | None = None
    digest: str = ""
    signer: str | None = None
    differences: list[str] = field(default_factory=list)
    recorded: Verdict | None = None
    current: Verdict | None = None

    @property
    def ships(self) -> bool:
        return self.verdict == "ship" and self.dispute is None


class _SharedOptions(TypedDict, total=False):
    python: _Path | None
    env: _Texts
    expose: _Texts
    sandbox: bool | None
    allow_host: _Texts
    jobs: int | None


class _ReviewOptions(_SharedOptions, total=False):
    test: _Texts
    hypothesis: str | None
    reference: _Path | None
    out: _Path | None
    sign: _Path | None
    thin: bool
    no_evidence: bool
    cache: _Path | None
    runner: str | None
    command: str | None
    build: str | None
    repeat: int | None
    timeout: str | None
    suite: str | None
    no_suite: bool
    check: _Texts
    holdout: _Path | None
    protect: _Texts
    source: _Texts
    scope: _Texts
    allow: _Texts
    strict: bool
    fix_only: bool
    nearby: int | None
    mutants: int | None
    min_strength: float | None


class _ReplayOptions(_SharedOptions, total=False):
    no_run: bool
    repo: _Path | None
    pin: str | None
    signers: _Path | None
    setup: bool
    current_rules: bool


def review(
    repo: _Path = ".",
    base: str | None = None,
    head: str | None = None,
    *,
    patch: _Path | bytes | None = None,
    **options: Unpack[_ReviewOptions],
) -> Verdict:
    """Judges a change, as `spike review BASE..HEAD` does in `repo`. `patch` is a diff, or the path of one."""
    given = _known(options, _ReviewOptions)
    given |= {name: os.path.abspath(given[name]) for name in _FROM_THE_CALLERS_FOLDER if given.get(name)}
    if os.path.isfile(given.get("reference") or ""):
        given["reference"] = os.path.abspath(given["reference"])
    if isinstance(patch, str) and ("\n" in patch or not patch):
        patch = os.fsencode(patch)
    given["patch"] = "-" if isinstance(patch, bytes) else patch and os.path.abspath(patch)
    commits = [f"{base or ''}..{head}"] if head else [base] if base else []
    stdin = patch if isinstance(patch, bytes) else b""
    return _run(Verdict, ["review", *_flags(given), "--", *commits], repo, stdin)


def replay(bundle: _Path, **options: Unpack[_ReplayOptions]) -> Replay:
    """Runs a bundle's code again, and says whether its verdict stands. It is confined unless `sandbox` is False."""
    given = _known(options, _ReplayOptions) | {"yes": True, "no_sandbox": options.get("sandbox") is False}
    return _run(Replay, ["replay", *_flags(given), "--", os.fspath(bundle)], ".")


def load_verdict(bundle: _Path) -> Verdict:
    """Reads the verdict of an evidence folder or archive, once its records are seen to give it. Nothing is run."""
    from pathlib import Path

    from spike.evidence.bundle.receiving import receive
    from spike.evidence.report.consistency import inconsistency
    from spike.system.files import scratch_folder

    try:
        with scratch_folder() as scratch:
            evidence = receive(Path(bundle), scratch).evidence
            if dispute := inconsistency(evidence):
                raise CouldNotJudge(
                    f"The verdict is disputed, since {dispute}; ask for an intact copy.", errors.DISPUTED
                )
            return from_data(Verdict, as_data(evidence.claimed()) | {"evidence": os.path.realpath(bundle)})
    except (errors.SpikeError, OSError) as error:
        raise CouldNotJudge(str(error), getattr(error, "code", errors.CANNOT_RUN)) from None


def _known(options: Mapping[str, Any], declared: type) -> dict[str, Any]:
    if unknown := sorted(options.keys() - declared.__annotations__.keys()):
        raise TypeError(f"There is no option {unknown[0]!r}; use {', '.join(sorted(declared.__annotations__))}.")
    return dict(options)


def _flags(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        for each in value if isinstance(value, list | tuple | set) else [value]:
            if each is not None and each is not False:
                yield f"--{name.replace('_', '-')}" + ("" if each is True else f"={each}")


def _run(kind: type[_Result], arguments: list[str], cwd: _Path, stdin: bytes = b"") -> _Result:
    argv = [sys.executable, "-P", "-m", "spike", arguments[0], "--json", *arguments[1:]]
    pipe = subprocess.PIPE
    with watchdog() as mark:
        variables = os.environ | {mark: "1"}
        try:
            process = subprocess.Popen(
                argv, cwd=cwd, env=variables, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
            )
        except (OSError, ValueError) as error:
            message = f"spike cannot start in {cwd} ({error}); check what you gave it."
            raise CouldNotJudge(message, errors.USAGE) from None
        try:
            printed, complaints = process.communicate(stdin)
        except BaseException:
            process.terminate()  # and not killed, so that it ends the tests that it started
            process.communicate()
            raise
    answer, output = json.loads(printed or "{}"), complaints.decode(errors="replace")
    if "verdict" not in answer:
        message = answer.get("error") or output.strip() or f"spike exited {process.returncode}."
        raise CouldNotJudge(message, process.returncode, output)
    return from_data(kind, answer)
