"""The plugin by which proxy.py admits only the hosts of --allow-host. It runs in the process that `gateway` starts."""

import os
from fnmatch import fnmatchcase
from http import HTTPStatus

from proxy.http.exception import HttpRequestRejected
from proxy.http.parser import HttpParser
from proxy.http.proxy import HttpProxyBasePlugin

_LONGEST_NOTED_ADDRESS = 300


class AllowedHosts(HttpProxyBasePlugin):
    """Admits what matches a glob in $SPIKE_HOSTS, each `HOST` or `HOST:PORT`. The rest is noted in a file."""

    def before_upstream_connection(self, request: HttpParser) -> HttpParser:
        """Let a request go on if its host is allowed, and else refuse it."""
        host = os.fsdecode(request.host or b"").lower()
        host_and_port = f"{host}:{request.port}"
        for allowed in os.environ["SPIKE_HOSTS"].lower().split():
            if fnmatchcase(host_and_port if ":" in allowed else host, allowed):
                return request
        with open("refused", "ab") as refused:
            refused.write(os.fsencode(host_and_port[:_LONGEST_NOTED_ADDRESS]) + b"\n")
        explanation = b"The sandbox admits only the hosts of --allow-host.\n"
        raise HttpRequestRejected(HTTPStatus.FORBIDDEN.value, b"Forbidden", body=explanation)
