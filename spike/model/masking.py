"""Keeping secrets and this machine's paths out of everything that is stored."""

import os
import re
from collections.abc import Mapping

from spike.model.errors import CannotRun

REPO, HOME, TMP, INTERPRETER, ENVIRONMENT = "<repo>", "<home>", "<tmp>", "<python>", "<env>"

_SECRET_NAME = (
    r"TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|APIKEY|COOKIE|(?:^|_)(?:KEY|PASS|PAT|AUTH|DSN)(?:_|$)"
)
_NOT_SECRET_NAME = r"_(?:SOCK|FILE|PATH|DIR|LIMIT|TOKENS|PARALLELISM)$"
_SHORTEST_SECRET = 6
# Credentials that give themselves away, each with a cheap substring that must be there first.
_TOKEN_SHAPES = (
    (b"://", rb"(?<=://)[^\s/:@]{1,200}:[^\s/@]{1,500}(?=@)"),
    (b"PRIVATE KEY", rb"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-----END [A-Z ]*PRIVATE KEY-----)?"),
    (b"gh", rb"\bgh[pousr]_[A-Za-z0-9]{30,}"),
    (b"github_pat_", rb"\bgithub_pat_\w{30,}"),
    (b"glpat-", rb"\bglpat-[\w-]{20,}"),
    (b"sk-", rb"\bsk-[\w-]{32,}"),
    (b"xox", rb"\bxox[abprs]-[\w-]{20,}"),
    (b"AKIA", rb"\bAKIA[0-9A-Z]{16}\b"),
)


def secrets_in(variables: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in variables.items()
        if len(value) >= _SHORTEST_SECRET
        and re.search(_SECRET_NAME, name.upper())
        and not re.search(_NOT_SECRET_NAME, name.upper())
    }


def secrets_in_dotenv(text: str) -> dict[str, str]:
    pairs = re.findall(r"""^\s*(?:export\s+)?(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S*))""", text, re.MULTILINE)
    return secrets_in({name: "".join(forms) for name, *forms in pairs})


class Masker:
    """`places` maps a path to its placeholder."""

    def __init__(self, places: Mapping[str, str], secrets: Mapping[str, str], host_name: str = "") -> None:
        self._places = _longest_first({path: mark for path, mark in places.items() if path.strip("/")})
        self._secrets = _longest_first({value: f"<secret:{name}>" for name, value in secrets.items()})
        self._host = os.fsencode(host_name) if len(host_name) > 1 and host_name != "localhost" else b""
        self.longest_secret = max((len(value) for value, _ in self._secrets), default=0)

    def reversibly(self, text: str) -> str:
        """Only what `expand` can put back."""
        return os.fsdecode(self._known(os.fsencode(text)))

    def text(self, text: str) -> str:
        return self.content(text.encode(errors="replace")).decode(errors="replace")

    def content(self, content: bytes) -> bytes:
        content = self._known(content)
        for hint, shape in _TOKEN_SHAPES:
            if hint in content:
                content = re.sub(shape, b"<secret>", content)
        if b"pytest-of-" in content:
            content = re.sub(rb"pytest-of-[\w.-]+", b"pytest-of-user", content)
        if self._host and self._host in content:
            content = re.sub(rb"(?<![\w<-])" + re.escape(self._host) + rb"(?![\w-])", b"<host>", content)
        return content

    def holds_secret(self, content: bytes) -> bool:
        return any(value in content for value, _ in self._secrets) or any(
            hint in content and re.search(shape, content) for hint, shape in _TOKEN_SHAPES
        )

    def _known(self, content: bytes) -> bytes:
        for value, mark in self._secrets:
            content = content.replace(value, mark)
        for path, mark in self._places:
            if path in content:
                # A one-part path such as /tmp must start a path; a longer one is unmistakable anywhere.
                start = rb"(?:(?<![\w.>-])|(?<=\dm))" if path.count(b"/") == 1 else b""
                content = re.sub(start + re.escape(path) + rb"(?![\w-]|\.\w)", mark, content)
        return content


def expand(text: str, paths: Mapping[str, str], variables: Mapping[str, str]) -> str:
    """Put paths (by placeholder) and secrets (by variable name) back into a pinned command or value."""

    def value(match: re.Match[str]) -> str:
        if match[1] and match[1] not in variables:
            raise CannotRun(f"A pinned command holds ${match[1]}, which is not set or is withheld; pass it with --env.")
        return variables[match[1]] if match[1] else paths.get(match[0], match[0])

    return re.sub(r"<secret:(\w+)>|<\w+>", value, text)


def _longest_first(marks: Mapping[str, str]) -> list[tuple[bytes, bytes]]:
    return [(os.fsencode(text), os.fsencode(marks[text])) for text in sorted(marks, key=len, reverse=True)]
