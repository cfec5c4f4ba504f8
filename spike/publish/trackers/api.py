"""The HTTP client of the adapters: one host, no redirects, bounded time and retries, errors that say what to fix."""

import json
import math
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import field
from http import HTTPStatus
from urllib.parse import urlsplit

import httpx

from spike import __version__
from spike.model.errors import CannotRun
from spike.model.frozen import frozen
from spike.model.limits import MIB
from spike.model.text import format_duration, one_line
from spike.publish.trackers.address import is_loopback, site_of
from spike.publish.trackers.reply import Reply

_LARGEST_REPLY_BYTES = 64 * MIB
_MOST_PAGES = 1000
_ERRORS_BEFORE_SENDING = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError)


@frozen
class RetryPolicy:
    """How long and how often to try. The pause between attempts doubles each time."""

    seconds: float = 20  # for one request
    attempts: int = 4
    first_pause: float = 0.5
    longest_pause: float = 60  # a server that asks for more is not waited for


@frozen
class Access:
    """Where a tracker's API lies, and how to sign in to it."""

    base: str  # the URL to which each request's path is added
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)  # these must appear in no message
    variable: str = ""  # the environment variable from which the token came
    needs: str = ""  # the rights that the token must have


class Unanswered(CannotRun):
    """A request that got no answer, or one that says to come back in `wait` seconds.

    `arrived` means that the request may have been carried out, and `pending` that it still may be.
    """

    def __init__(self, message: str, wait: float = 0, arrived: bool = False, pending: bool = False) -> None:
        super().__init__(message)
        self.wait = wait
        self.arrived = arrived
        self.pending = pending


class Api:
    """A connection to one tracker's API."""

    def __init__(self, access: Access, retries: RetryPolicy) -> None:
        self.access = access
        self._retries = retries
        base = urlsplit(access.base)
        self._host = base.netloc
        headers = {"User-Agent": f"spike/{__version__}", "Accept": "application/json", **access.headers}
        try:
            # A transport of our own ignores proxy variables: a proxy would see what is sent to loopback in the clear.
            transport = httpx.HTTPTransport() if is_loopback(base.hostname or "") else None
            self._client = httpx.Client(headers=headers, timeout=retries.seconds, transport=transport)
        except (OSError, ValueError, ImportError, httpx.InvalidURL):
            raise CannotRun("HTTPS_PROXY, ALL_PROXY or SSL_CERT_FILE cannot be used; correct or unset it.") from None

    def close(self) -> None:
        """Close the connections to the tracker."""
        self._client.close()

    def send(
        self, method: str, path: str, body: object = None, accept: Collection[int] = (), repeatable: bool = True
    ) -> Reply:
        """Send a request until it is answered, and raise unless it succeeds or its status is one to `accept`.

        A request that is not `repeatable` is not sent again once it may have arrived.
        """
        attempts = 0
        while True:
            try:
                reply = self._exchange(method, path, body)
                self._check_status(reply, accept)
                return reply
            except Unanswered as failure:
                if failure.arrived and not repeatable:
                    raise
                attempts += 1
                self._pause_or_give_up(failure, attempts)

    def create_once(self, create: Callable[[], str], find: Callable[[], str | None]) -> str:
        """Create something that must not exist twice, and give its id.

        After a lost reply, this looks before it sends again. While the first request may still land, it only looks.
        """
        failure = None
        attempts = 0
        while True:
            if failure is None or not failure.pending:
                try:
                    return create()
                except Unanswered as lost:
                    if not lost.arrived:
                        raise
                    failure = lost
            attempts += 1
            self._pause_or_give_up(failure, attempts)
            if existing := find():
                return existing

    def pages(self, path_of_page: Callable[[int], str], has_more: Callable[[Reply], bool]) -> Iterator[Reply]:
        """Fetch a list page by page. The caller builds each path, so no `Link` header can lead the token elsewhere."""
        for number in range(1, _MOST_PAGES + 1):
            page = self.send("GET", path_of_page(number))
            yield page
            if not has_more(page):
                return
        raise CannotRun(f"{self._host} lists over {_MOST_PAGES:,} pages for this issue; use another issue.")

    def _pause_or_give_up(self, failure: Unanswered, attempts_made: int) -> None:
        if attempts_made >= self._retries.attempts or failure.wait > self._retries.longest_pause:
            raise failure from None
        backoff = self._retries.first_pause * 2 ** (attempts_made - 1)
        time.sleep(max(failure.wait, backoff))

    def _exchange(self, method: str, path: str, body: object) -> Reply:
        """Send one request and read its reply, whatever the status."""
        deadline = time.monotonic() + self._retries.seconds
        try:
            with self._client.stream(method, self.access.base + path, json=body, follow_redirects=False) as response:
                content = self._read_body(response, deadline)
        except httpx.InvalidURL:
            raise CannotRun(f"{self._host} is not a host that can be reached; check the issue's URL.") from None
        except httpx.RequestError as error:
            raise self._error_for_lost_request(error) from None
        try:
            data = json.loads(content)
        except (ValueError, RecursionError):
            data = None
        return Reply(self._host, response.status_code, response.headers, data)

    def _read_body(self, response: httpx.Response, deadline: float) -> bytearray:
        """Read a body of bounded size in bounded time. The timeout of httpx holds only for each single read."""
        content = bytearray()
        for chunk in response.iter_bytes():
            content += chunk
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("timed out")
            if len(content) > _LARGEST_REPLY_BYTES:
                raise CannotRun(f"{self._host} sent a reply too large for a tracker's; check the issue's URL.")
        return content

    def _error_for_lost_request(self, error: httpx.RequestError) -> CannotRun:
        cause = self._safe_to_show(str(error) or type(error).__name__)
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            advice = "if a private authority signed it, name that authority's file in SSL_CERT_FILE"
            return CannotRun(f"The certificate of {self._host} is not trusted; {advice}.")
        was_sent = not isinstance(error, _ERRORS_BEFORE_SENDING)
        timed_out = isinstance(error, httpx.TimeoutException)
        message = f"{self._host} did not answer ({cause}); run `spike tag` when it is back."
        return Unanswered(message, arrived=was_sent, pending=was_sent and timed_out)

    def _check_status(self, reply: Reply, accept: Collection[int]) -> None:
        """Raise `Unanswered` for a reply that is worth another attempt, and `CannotRun` for any other failure."""
        status = reply.status
        complaint = self._safe_to_show(reply.complaint())
        if "AUTHENTICATED_FAILED" in reply.headers.get("x-seraph-loginreason", ""):
            # Jira goes on as for an anonymous visitor, to whom a private issue is a 404.
            status = HTTPStatus.UNAUTHORIZED.value
            complaint = ""
        answer = f"{status}: {complaint}" if complaint else str(status)
        wait = reply.seconds_to_wait()
        when = f"in {format_duration(math.ceil(wait))}" if wait else "later"

        if status == HTTPStatus.TOO_MANY_REQUESTS or (status == HTTPStatus.FORBIDDEN and wait is not None):
            raise Unanswered(f"{self._host} is limiting requests ({answer}); run `spike tag` {when}.", wait or 0)
        if httpx.codes.is_success(status) or status in accept:
            return
        if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.REQUEST_TIMEOUT:
            message = f"{self._host} is failing ({answer}); run `spike tag` {when}."
            raise Unanswered(message, wait or 0, arrived=True, pending=status == HTTPStatus.GATEWAY_TIMEOUT)
        if status < HTTPStatus.BAD_REQUEST:
            raise CannotRun(
                f"{self._host} redirects to {self._redirect_target(reply)}, and a token follows no redirect; "
                "give the issue's new URL."
            )
        raise CannotRun(f"{self._host} {self._refusal(status, answer)}.")

    def _redirect_target(self, reply: Reply) -> str:
        """Name the address to which a reply redirects, without any credentials or query."""
        location = reply.headers.get("location", "")
        site = site_of(location) if "://" in location else None
        target = site.url if site else location.partition("?")[0]
        return self._safe_to_show(target) or "another address"

    def _refusal(self, status: int, answer: str) -> str:
        """Say what the server refused and what to do about it, in words that follow the server's name."""
        token = f"the token in {self.access.variable}"
        if status == HTTPStatus.UNAUTHORIZED:
            return f"does not accept {token} ({answer}); it is wrong or has expired, so set a new one"
        if status == HTTPStatus.FORBIDDEN:
            return f"forbids this to {token} ({answer}); give it {self.access.needs}"
        if status == HTTPStatus.NOT_FOUND:
            return f"shows no such issue ({answer}); check the URL, and that {token} can see the project"
        return f"refused the request ({answer}); check the issue and --tracker"

    def _safe_to_show(self, text: str) -> str:
        """Fit a server's words for one line of a message. A server may quote the token back, so that is masked."""
        for secret in self.access.secrets:
            text = text.replace(secret, "<token>")
        return one_line(text).rstrip(".")
