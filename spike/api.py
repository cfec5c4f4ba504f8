"""spike's one public module. docs/frameworks.md is its manual.

All that runs code does so in another process, since spike adopts orphans, ends children and handles signals.
"""

import json
import logging
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import field
from typing import Any, TypedDict, TypeVar, Unpack

from spike.judge import verdict
from spike.model import errors, limits
from spike.model.frozen import frozen
from spike.model.serialization import FORMAT, as_data, from_data
from spike.system.descendants import watchdog
from spike.task.api_options import OUTSIDE_PATHS, AnyPath, ReviewSettings, Texts

__all__ = ["CouldNotJudge", "Replay", "Verdict", "load_verdict", "replay", "review", "reward"]

_LOG = logging.getLogger("spike")
_Result = TypeVar("_Result")
# The review runs in the repository, but these paths are meant from the caller's folder.
_FROM_THE_CALLERS_FOLDER = ("out", "sign", "cache", *OUTSIDE_PATHS)


class CouldNotJudge(Exception):
    """There is no verdict. `exit` is the command's exit code, and `output` is what it printed on stderr."""

    def __init__(self, message: str, exit: int = errors.BUG, output: str = "") -> None:
        super().__init__(message)
        self.exit = exit
        self.output = output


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
    deviations: list[str] = field(default_factory=list)
    unconfirmed: list[str] = field(default_factory=list)
    recorded: Verdict | None = None
    current: Verdict | None = None

    @property
    def ships(self) -> bool:
        """Whether the verdict is `ship`, and the replay does not dispute it."""
        return self.verdict == "ship" and self.dispute is None


class _ReviewOptions(ReviewSettings, total=False):
    """The flags of `spike review`: those that are also config keys, and these."""

    test: Texts
    hypothesis: str | None
    reference: AnyPath | None
    out: AnyPath | None
    sign: AnyPath | None
    thin: bool
    no_evidence: bool
    cache: AnyPath | None
    jobs: int | None


class _RewardOptions(ReviewSettings, total=False):
    """Those flags of `spike review` that bear on a reward."""

    test: Texts
    hypothesis: str | None
    reference: AnyPath | None
    cache: AnyPath | None


class _ReplayOptions(TypedDict, total=False):
    """The flags of `spike replay`, which takes the task's options from the pin."""

    python: AnyPath | None
    env: Texts
    expose: Texts
    sandbox: bool | None
    allow_host: Texts
    jobs: int | None
    no_run: bool
    repo: AnyPath | None
    pin: str | None
    signers: AnyPath | None
    setup: bool
    current_rules: bool


def review(
    repo: AnyPath = ".",
    base: str | None = None,
    head: str | None = None,
    *,
    patch: AnyPath | bytes | None = None,
    **options: Unpack[_ReviewOptions],
) -> Verdict:
    """Judge a change, as `spike review BASE..HEAD` does in `repo`. `patch` is a diff, or the path of one.

    Paths in `patch`, `reference`, `holdout`, `counter_tests`, `out`, `sign` and `cache` start from the caller's folder,
    and others from the repository. In async code, use `asyncio.to_thread`. If the caller is killed, the work ends with
    all that it started.
    """
    given = _with_absolute_paths(_checked_keywords(options, _ReviewOptions))
    if isinstance(patch, str) and ("\n" in patch or not patch):
        patch = os.fsencode(patch)
    stdin = b""
    if isinstance(patch, bytes):
        given["patch"] = "-"
        stdin = patch
    elif patch:
        given["patch"] = os.path.abspath(patch)

    commits = []
    if head:
        commits.append(f"{base or ''}..{head}")
    elif base:
        commits.append(base)
    return _run(Verdict, "review", [*_flags(given), "--", *commits], repo, stdin)


def reward(repo: AnyPath, base: str, patch: str | bytes, **options: Unpack[_RewardOptions]) -> float:
    """Give 1.0 to a diff that fixes the commit `base`, and 0.0 to any other text.

    It is confined unless `sandbox` is False, and raises CouldNotJudge only if the base itself cannot be judged. The
    logger "spike" is told why each patch got its value. A process stays ready for each recent base, whose runs are
    kept in `cache`, or for a week under $TMPDIR.
    """
    from spike.evals.reward.client import POOL
    from spike.evals.reward.messages import Failure, Problem

    given = _with_absolute_paths(_checked_keywords(options, _RewardOptions))
    plain_options = {name: _as_plain_data(value) for name, value in given.items() if value is not None}
    content = patch.encode(errors="surrogatepass") if isinstance(patch, str) else patch
    if len(content) > limits.RECORD_BYTES:
        _LOG.info("reward 0: the patch is over the limit of %d MiB", limits.RECORD_BYTES // limits.MIB)
        return 0.0
    answer = POOL.ask(Problem(os.path.abspath(repo), base, plain_options), content)
    if isinstance(answer, Failure):
        raise CouldNotJudge(answer.message, answer.exit, answer.output)
    _LOG.info("reward %g: %s", answer.value, answer.why)
    return answer.value


def replay(bundle: AnyPath, **options: Unpack[_ReplayOptions]) -> Replay:
    """Run a bundle's code again, and say whether its verdict stands. It is confined unless `sandbox` is False."""
    given = _checked_keywords(options, _ReplayOptions)
    given["yes"] = True
    given["no_sandbox"] = options.get("sandbox") is False
    return _run(Replay, "replay", [*_flags(given), "--", os.fspath(bundle)], ".")


def load_verdict(bundle: AnyPath) -> Verdict:
    """Read the verdict of an evidence folder or archive, once its records are seen to give it. Nothing is run."""
    from pathlib import Path

    from spike.evidence.bundle.receiving import receive
    from spike.evidence.report.consistency import inconsistency
    from spike.system.scratch import scratch_folder

    try:
        with scratch_folder() as scratch:
            evidence = receive(Path(bundle), scratch).evidence
            if dispute := inconsistency(evidence):
                message = f"The verdict is disputed, since {dispute}; ask for an intact copy."
                raise CouldNotJudge(message, errors.DISPUTED)
            return from_data(Verdict, as_data(evidence.claimed()) | {"evidence": os.path.realpath(bundle)})
    except (errors.SpikeError, OSError) as error:
        raise CouldNotJudge(str(error), getattr(error, "code", errors.CANNOT_RUN)) from None


def _checked_keywords(options: Mapping[str, Any], declared: type) -> dict[str, Any]:
    """Copy the keyword arguments. Raises TypeError for one that the TypedDict `declared` does not have."""
    known = sorted(declared.__annotations__)
    unknown = sorted(name for name in options if name not in known)
    if unknown:
        raise TypeError(f"There is no option {unknown[0]!r}; use {', '.join(known)}.")
    return dict(options)


def _with_absolute_paths(options: dict[str, Any]) -> dict[str, Any]:
    absolute = {name: os.path.abspath(options[name]) for name in _FROM_THE_CALLERS_FOLDER if options.get(name)}
    if os.path.isfile(options.get("reference") or ""):  # or else it names a commit
        absolute["reference"] = os.path.abspath(options["reference"])
    return options | absolute


def _as_plain_data(value: object) -> object:
    """Write a keyword's value as a config file would have it."""
    if isinstance(value, list | tuple | set):
        return [_as_plain_data(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _flags(options: Mapping[str, Any]) -> Iterator[str]:
    """Write keyword arguments as flags, with one for each item of a list."""
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        items = value if isinstance(value, list | tuple | set) else [value]
        for item in items:
            if item is True:
                yield flag
            elif item is not None and item is not False:
                yield f"{flag}={item}"


def _run(kind: type[_Result], command: str, arguments: list[str], cwd: AnyPath, stdin: bytes = b"") -> _Result:
    """Run one of spike's commands in a process of its own, and read its JSON as a `kind`."""
    argv = [sys.executable, "-P", "-m", "spike", command, "--json", *arguments]
    with watchdog() as mark:
        process = _start(argv, cwd, os.environ | {mark: "1"})
        try:
            stdout, stderr = process.communicate(stdin)
        except BaseException:
            process.terminate()  # and not killed, so that it ends the tests that it started
            process.communicate()
            raise
    answer = json.loads(stdout or "{}")
    if "verdict" not in answer:
        output = stderr.decode(errors="replace")
        message = answer.get("error") or output.strip() or f"spike exited {process.returncode}."
        raise CouldNotJudge(message, process.returncode, output)
    return from_data(kind, answer)


def _start(argv: list[str], cwd: AnyPath, variables: dict[str, str]) -> subprocess.Popen[bytes]:
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(
            argv, cwd=cwd, env=variables, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )
    except (OSError, ValueError) as error:
        raise CouldNotJudge(f"spike cannot start in {cwd} ({error}); check what you gave it.", errors.USAGE) from None
