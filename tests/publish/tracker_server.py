"""A loopback HTTP server that records what it is sent, and misbehaves on request."""

import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    body: object
    at: float = field(default_factory=time.monotonic)

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))


@dataclass
class Fault:
    """For `times` requests that match: give `reply` (None: hang up), having done the work if `done`, `delay` late."""

    pattern: str
    reply: tuple | None = None
    done: bool = False
    delay: float = 0
    times: int = 1


class Server:
    """`handle` takes a Request and returns a status, JSON data and, if it likes, headers."""

    def __init__(self, handle):
        self.handle, self.requests, self.faults = handle, [], []
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def serve(self):
                content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                headers = {name.lower(): value for name, value in self.headers.items()}
                reply = outer.answer(Request(self.command, self.path, headers, json.loads(content or "null")))
                if reply is None:
                    return
                status, data, *more = reply
                content = b"" if data is None else data if isinstance(data, bytes) else json.dumps(data).encode()
                with suppress(ConnectionError):
                    self.send_response(status)
                    for name, value in {"Content-Length": len(content), **(more[0] if more else {})}.items():
                        self.send_header(name, str(value))
                    self.end_headers()
                    self.wfile.write(content)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

            def log_message(self, *_):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._http.daemon_threads = False  # so that closing waits for a delayed request
        self.origin = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, request):
        self.requests.append(request)
        for fault in self.faults:
            if fault.times and re.search(fault.pattern, f"{request.method} {request.path}"):
                fault.times -= 1
                time.sleep(fault.delay)
                if fault.done:
                    self.handle(request)
                return fault.reply
        return self.handle(request)

    def fail(self, *arguments, **options):
        self.faults.append(Fault(*arguments, **options))

    def sent(self, pattern):
        return [request for request in self.requests if re.search(pattern, f"{request.method} {request.path}")]

    def close(self):
        self._http.shutdown()
        self._http.server_close()
