"""Output without rich, for the commands that must start fast: text, errors with their exit codes, and debug lines."""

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

_COLOUR_CODES = {"red": "31", "green": "32", "yellow": "33", "dim": "2"}
_WRITE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EPERM, errno.EIO)
_STDERR = 2
_NARROWEST_LINE = 20
_UNBREAKABLE_SPACE = "\0"  # stands in for a space while a sentence is wrapped

# The first colon of a line that GitHub Actions takes for a workflow command, as in `  ::error::text`.
_WORKFLOW_COMMAND = r"""(?mx)
    ^ (?P<indent> (?: [^\S\n] | \x1b\[[\d;]*m )* )    # blanks and colour codes
    : (?=:)
"""


def write(text: str, stream: TextIO | None = None) -> None:
    """Write text to stdout, or another stream, with `?` for any character that the stream cannot encode."""
    stream = stream or sys.stdout
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "replace").decode(encoding))
        stream.flush()
    except BrokenPipeError:
        # A reader that has gone away, as `head` does, must not change the exit code.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def write_json(value: object) -> None:
    """Write a value to stdout as indented JSON."""
    write(json.dumps(value, indent=1) + "\n")


def wrapped(sentence: str, indent: int) -> str:
    """Wrap a sentence for stderr, where it follows a prefix that is `indent` wide.

    Lines break only on a terminal, only between words, and never inside a `command`.
    """
    try:
        columns = os.get_terminal_size(sys.stderr.fileno()).columns
    except (OSError, ValueError):
        return sentence
    if not columns:
        return sentence
    import textwrap

    glued = re.sub(r"`[^`]*`", lambda command: command[0].replace(" ", _UNBREAKABLE_SPACE), sentence)
    width = max(columns - indent, _NARROWEST_LINE)
    lines = textwrap.wrap(glued, width, break_long_words=False, break_on_hyphens=False)
    line_break = "\n" + " " * indent
    return line_break.join(lines).replace(_UNBREAKABLE_SPACE, " ")


def harmless_in_a_log(lines: str) -> str:
    """Put a space into whatever GitHub Actions would obey: a line that begins with `::`, or one that holds `##[`."""
    return re.sub(_WORKFLOW_COMMAND, r"\g<indent>: ", lines).replace("##[", "## [")


def quoted(output: str) -> str:
    """Set another program's lines off with a bar, for stderr."""
    lines = with_short_rulers(output).splitlines()
    return harmless_in_a_log("".join(f"  | {line}\n" for line in lines))


def coloured(text: str, colour: str) -> str:
    """Colour text for stderr, if that is a terminal on which colour is wanted."""
    if not sys.stderr.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    return f"\x1b[{_COLOUR_CODES[colour]}m{text}\x1b[0m"


def run_reporting_errors(command: Callable[[], int], wants_json: bool) -> int:
    """Run a command and give its exit code. Whatever it raises becomes a message on stderr and an exit code."""
    # These act like Ctrl-C, so that clean-up runs.
    for signal_number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(signal_number) != signal.SIG_IGN:
            signal.signal(signal_number, signal.default_int_handler)

    excerpt = ""
    try:
        with nothing_outliving_a_kill():
            return command()
    except SpikeError as error:
        exit_code = error.code
        excerpt = error.excerpt
        message = str(error)
        if output_file := _save_output(error.output):
            message += f" Its whole output is in {output_file}"
    except KeyboardInterrupt:
        exit_code = INTERRUPTED
        message = "Interrupted; run the command again when you are ready."
    except OSError as error:
        cause = first_failure(error)
        exit_code = WRITE_FAILED if cause.errno in _WRITE_ERRORS else CANNOT_RUN
        where = f" ({cause.filename})" if cause.filename else ""
        message = f"{cause.strerror or cause}{where}; fix that and run the command again."
    except Exception as error:
        exit_code = BUG
        message = f"This is a bug in spike ({error!r}); run it again with SPIKE_DEBUG=1 and report what that prints."
        if os.environ.get("SPIKE_DEBUG"):
            import traceback

            excerpt = traceback.format_exc().rstrip()

    with suppress(OSError):
        _write_error(message, excerpt)
        if wants_json:
            write_json({"error": plain(message), "exit": exit_code})
    return exit_code


def log_commands() -> None:
    """Write a line on stderr for every command that spike starts from here on. `SPIKE_DEBUG=1` asks for this."""
    import shlex

    from spike.system.machine import masker_for

    began = time.monotonic()
    masker = masker_for({})

    def on_audit_event(event: str, details: tuple[Any, ...]) -> None:
        if event != "subprocess.Popen":
            return
        words = [os.fsdecode(word) for word in details[1]]
        command = one_line(masker.text(shlex.join(words)), sys.maxsize)
        os.write(_STDERR, f"spike: {time.monotonic() - began:.3f}s $ {command}\n".encode())

    sys.addaudithook(on_audit_event)


def _write_error(message: str, excerpt: str) -> None:
    """Write an error's message to stderr, below any excerpt of another program's output."""
    if excerpt:
        write(coloured(quoted(plain(excerpt)), "dim"), sys.stderr)
    text = harmless_in_a_log(wrapped(unbroken(message), indent=len("spike: ")))
    write(f"{coloured('spike:', 'red')} {text}\n", sys.stderr)


def _save_output(output: bytes) -> str | None:
    """Save another program's output in a temporary file and give its path, if there is any and it can be saved."""
    if not output:
        return None
    import tempfile

    try:
        with tempfile.NamedTemporaryFile(prefix="spike-output-", suffix=".txt", delete=False) as file:
            file.write(output)
    except OSError:
        return None
    return file.name
