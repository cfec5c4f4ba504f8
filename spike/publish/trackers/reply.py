"""A tracker's reply to one HTTP request, and ways to read it whatever shape its JSON has."""

import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from spike.model.errors import CannotRun
from spike.model.frozen import frozen
from spike.system.json_values import value_at

_ERROR_KEYS = ("message", "error", "errorMessages", "errors")
_DEEPEST_ERROR = 3  # levels of lists and objects in which the words of an error are looked for
_THROTTLED_SECONDS = 60  # what GitHub asks for when it names no time
_LONGEST_WAIT_SECONDS = 1e9


@frozen
class Reply:
    """A whole reply, with its body parsed."""

    host: str
    status: int
    headers: Mapping[str, str]
    data: object  # None if it was not JSON

    def text(self, *keys: str) -> str:
        """Give the text or number under these nested keys, which must be there."""
        text = text_at(self.data, *keys)
        if not text:
            raise self._not_this_api()
        return text

    def items(self, *keys: str) -> list[object]:
        """Give the list under these nested keys, which must be there."""
        items = value_at(self.data, *keys)
        if not isinstance(items, list):
            raise self._not_this_api()
        return items

    def has_next_page(self) -> bool:
        """Whether the headers say that the list goes on."""
        return 'rel="next"' in self.headers.get("link", "") or bool(self.headers.get("x-next-page"))

    def complaint(self) -> str:
        """Give the server's own words for an error, from any of the trackers' layouts."""
        complaints = [_words_in(value_at(self.data, key), _DEEPEST_ERROR) for key in _ERROR_KEYS]
        return ", ".join(complaint for complaint in complaints if complaint)

    def seconds_to_wait(self) -> float | None:
        """Tell how long the server asks us to wait, or give None if it asks for no wait."""
        retry_after = self.headers.get("retry-after", "").strip()  # a number of seconds, or a date
        with suppress(ValueError, OverflowError):
            if retry_after.replace(".", "", 1).isdecimal():
                return min(float(retry_after), _LONGEST_WAIT_SECONDS)
            if retry_after:
                return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0)
            if self.headers.get("x-ratelimit-remaining") == "0":
                return max(int(self.headers.get("x-ratelimit-reset", "")) - time.time(), 0)
        if "rate limit" in self.complaint().lower():
            return _THROTTLED_SECONDS
        return None

    def _not_this_api(self) -> CannotRun:
        return CannotRun(f"{self.host} answered, but not as this tracker's API does; check the URL and --tracker.")


def text_at(data: object, *keys: str) -> str:
    """Give the text or number under these nested keys, or "" if it is absent, as a deleted account's name is."""
    value = value_at(data, *keys)
    return str(value) if isinstance(value, str | int) else ""


def _words_in(value: object, depth: int) -> str:
    if isinstance(value, dict):
        value = value.get("message") or list(value.values())
    if isinstance(value, list) and depth > 0:
        return ", ".join(_words_in(item, depth - 1) for item in value)
    return value if isinstance(value, str) else ""
