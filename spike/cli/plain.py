"""Output without rich, for the commands that must start fast: text, errors with their exit codes, `SPIKE_DEBUG`."""

import errno
import json
import os
import re
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TextIO

from spike.model.errors import BUG, CANNOT_RUN, INTERRUPTED, WRITE_FAILED, SpikeError
from spike.model.text import one_line, plain, unbroken, with_short_rulers
from spike.system.descendants import nothing_outliving_a_kill
from spike.system.files import first_failure

_COLOURS = {"red": "31", "green": "32", "yellow": "33", "dim": "2"}
_WRITE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EPERM, errno.EIO)


def write(text: str, stream: TextIO | None = None) -> None:
    """A reader that has gone away, as `head` does, must not change the exit code."""
    stream = stream or sys.stdout
    try:
        stream.write(text.encode(stream.encoding or "utf-8", "replace").decode(stream.encoding or "utf-8"))
        stream.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def write_json(value: object) -> None:
    write(json.dumps(value, indent=1) + "\n")


def wrapped(sentence: str, indent: int) -> str:
    """For stderr, after a prefix that wide. On a terminal, lines break between words and never inside a command."""
    try:
        width = os.get_terminal_size(sys.stderr.fileno()).columns
    except (OSError, ValueError):
        width = 0
    if not width:
        return sentence
    import textwrap

    glued = re.sub(r"`[^`]*`", lambda command: command[0].replace(" ", "\0"), sentence)
    lines = textwrap.wrap(glued, max(width - indent, 20), break_long_words=False, break_on_hyphens=False)
    return ("\n" + " " * indent).join(lines).replace("\0", " ")


def harmless_in_a_log(lines: str) -> str:
    """GitHub Actions obeys a line that begins with two colons, or holds `##[`."""
    return re.sub(r"(?m)^((?:[^\S\n]|\x1b\[[\d;]*m)*):(?=:)", r"\1: ", lines).replace("##[", "## [")


def quoted(output: str) -> str:
    """Another program's lines, for stderr."""
    lines = with_short_rulers(output).splitlines()
    return harmless_in_a_log("".join(f"  | {line}\n" for line in lines))


def coloured(text: str, colour: str) -> str:
    """For stderr."""
    if not sys.stderr.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    return f"\x1b[{_COLOURS[colour]}m{text}\x1b[0m"


def _kept(output: bytes) -> str:
    if output:
        import tempfile

        with suppress(OSError):
            with tempfile.NamedTemporaryFile(prefix="spike-output-", suffix=".txt", delete=False) as file:
                file.write(output)
            return f" Its whole output is in {file.name}"
    return ""


def run_reporting_errors(command: Callable[[], int], wants_json: bool) -> int:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)  # so that clean-up runs, as on Ctrl-C
    excerpt = ""
    try:
        with nothing_outliving_a_kill():
            return command()
    except SpikeError as error:
        code, message, excerpt = error.code, str(error) + _kept(error.output), error.excerpt
    except KeyboardInterrupt:
        code, message = INTERRUPTED, "Interrupted; run the command again when you are ready."
    except OSError as raised:
        cause = first_failure(raised)
        code = WRITE_FAILED if cause.errno in _WRITE_ERRORS else CANNOT_RUN
        where = f" ({cause.filename})" if cause.filename else ""
        message = f"{cause.strerror or cause}{where}; fix that and run the command again."
    except Exception as error:
        if os.environ.get("SPIKE_DEBUG"):
            import traceback

            excerpt = traceback.format_exc().rstrip()
        code = BUG
        message = f"This is a bug in spike ({error!r}); run it again with SPIKE_DEBUG=1 and report what that prints."
    with suppress(OSError):
        if excerpt:
            write(coloured(quoted(plain(excerpt)), "dim"), sys.stderr)
        write(
            f"{coloured('spike:', 'red')} {harmless_in_a_log(wrapped(unbroken(message), len('spike: ')))}\n", sys.stderr
        )
        if wants_json:
            write_json({"error": plain(message), "exit": code})
    return code


def log_commands() -> None:
    """For `SPIKE_DEBUG=1`: a line on stderr for every command that spike starts."""
    import shlex

    from spike.system.machine import masker_for

    began, masker = time.monotonic(), masker_for({})

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "subprocess.Popen":
            command = one_line(masker.text(shlex.join(map(os.fsdecode, arguments[1]))), sys.maxsize)
            os.write(2, f"spike: {time.monotonic() - began:.3f}s $ {command}\n".encode())

    sys.addaudithook(hear)
