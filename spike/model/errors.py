"""Exit codes, and the errors that carry them. A message names the cause and the next step."""

SHIP = 0
KILL = 1
DISPUTED = 3
USAGE = 64
BAD_DATA = 65
CANNOT_RUN = 69
BUG = 70
WRITE_FAILED = 74
OUT_OF_TIME = 75
INTERRUPTED = 130


class SpikeError(Exception):
    """An error that is shown to the user, and ends spike with the exit code `code`.

    `excerpt` is part of another program's output, shown above the message. `output` is all of it, kept in a file.
    """

    code = BUG

    def __init__(self, message: str, excerpt: str = "", output: bytes = b"") -> None:
        super().__init__(message)
        self.excerpt = excerpt
        self.output = output


class Usage(SpikeError):
    """The command was given wrongly, or in the wrong place."""

    code = USAGE


class BadData(SpikeError):
    """A file, a patch or a bundle is not as it must be."""

    code = BAD_DATA


class CannotRun(SpikeError):
    """Something that spike needs is missing, or does not work on this machine."""

    code = CANNOT_RUN


class WriteFailed(SpikeError):
    """Something could not be written, as on a full disk."""

    code = WRITE_FAILED


class OutOfTime(SpikeError):
    """The spike's time, or its steps, are used up."""

    code = OUT_OF_TIME
