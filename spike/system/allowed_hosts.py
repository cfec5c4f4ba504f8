"""The plugin by which proxy.py admits only the hosts of --allow-host."""

import os
from fnmatch import fnmatchcase

from proxy.http.exception import HttpRequestRejected
from proxy.http.parser import HttpParser
from proxy.http.proxy import HttpProxyBasePlugin


class AllowedHosts(HttpProxyBasePlugin):
    def before_upstream_connection(self, request: HttpParser) -> HttpParser:
        host = os.fsdecode(request.host or b"").lower()
        asked = f"{host}:{request.port}"
        for allowed in os.environ["SPIKE_HOSTS"].lower().split():
            if fnmatchcase(asked if ":" in allowed else host, allowed):
                return request
        with open("refused", "ab") as refused:
            refused.write(os.fsencode(asked[:300]) + b"\n")
        raise HttpRequestRejected(403, b"Forbidden", body=b"The sandbox admits only the hosts of --allow-host.\n")
