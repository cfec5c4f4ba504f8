"""The report's libraries take a fifth of a second to load, which a verdict can spend while it waits for tests."""

import threading
from contextlib import suppress

from spike.system.templates import compiled


def load_meanwhile(test_file: str) -> None:
    def load() -> None:
        from pygments.lexers import get_lexer_for_filename

        compiled("report.html")
        with suppress(ValueError):
            get_lexer_for_filename(test_file)

    threading.Thread(target=load).start()
