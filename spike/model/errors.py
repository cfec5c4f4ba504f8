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
    """`excerpt` is another program's output, shown above the message. `output` is all of it, to be kept in a file."""

    code = BUG

    def __init__(self, message: str, excerpt: str = "", output: bytes = b"") -> None:
        super().__init__(message)
        self.excerpt, self.output = excerpt, output


class Usage(SpikeError):
    code = USAGE


class BadData(SpikeError):
    code = BAD_DATA


class CannotRun(SpikeError):
    code = CANNOT_RUN


class WriteFailed(SpikeError):
    code = WRITE_FAILED


class OutOfTime(SpikeError):
    code = OUT_OF_TIME
