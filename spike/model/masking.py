"""Keeping secrets and this machine's paths out of everything that is stored.

To mask is to put a placeholder in the place of one: `/home/ann/shop` becomes `<repo>`, and the value of $API_TOKEN
becomes `<secret:API_TOKEN>`. A pinned command is one that was stored in that form, to be run later.
"""

import os
import re
from collections.abc import Mapping

from spike.model.errors import CannotRun

# The placeholders for paths.
REPO = "<repo>"
HOME = "<home>"
TMP = "<tmp>"
INTERPRETER = "<python>"
ENVIRONMENT = "<env>"

_SECRET_NAME = r"""(?x)
      TOKEN | SECRET | PASSWORD | PASSWD | PASSPHRASE | CREDENTIAL | APIKEY | COOKIE  # anywhere in the name
    | (?:^|_) (?: KEY | PASS | PAT | AUTH | DSN ) (?:_|$)  # only as a whole word: DB_PASS, but not KEYBOARD
"""
_NOT_SECRET_NAME = r"_(?:SOCK|FILE|PATH|DIR|LIMIT|TOKENS|PARALLELISM)$"  # as in SSH_AUTH_SOCK
_SHORTEST_SECRET = 6
# Credentials that give themselves away, each under a substring that is quicker to look for.
_TOKEN_SHAPES = {
    b"://": rb"(?<=://)[^\s/:@]{1,200}:[^\s/@]{1,500}(?=@)",  # the USER:PASSWORD of a URL
    b"PRIVATE KEY": rb"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-----END [A-Z ]*PRIVATE KEY-----)?",
    b"gh": rb"\bgh[pousr]_[A-Za-z0-9]{30,}",  # GitHub
    b"github_pat_": rb"\bgithub_pat_\w{30,}",
    b"glpat-": rb"\bglpat-[\w-]{20,}",  # GitLab
    b"sk-": rb"\bsk-[\w-]{32,}",  # OpenAI, Anthropic
    b"xox": rb"\bxox[abprs]-[\w-]{20,}",  # Slack
    b"AKIA": rb"\bAKIA[0-9A-Z]{16}\b",  # AWS
}
# As in `export NAME="value"`. The value is in one of the last three groups, by how it is quoted.
_DOTENV_LINE = r"""(?mx) ^ \s* (?:export\s+)? (\w+) \s* = \s* (?: "([^"]*)" | '([^']*)' | (\S*) )"""
# A path starts where no name or placeholder goes before it, or after a colour code such as `ESC[31m`.
_START_OF_A_PATH = rb"(?:(?<![\w.>-])|(?<=\dm))"
# It ends where its last name does: `/home/a` is not found in `/home/ab` or `/home/a.txt`.
_END_OF_A_NAME = rb"(?![\w-]|\.\w)"
_PLACEHOLDER = r"<secret:(?P<variable>\w+)>|<\w+>"


def secrets_in(variables: Mapping[str, str]) -> dict[str, str]:
    """Pick the variables that are named like secrets, and are long enough to be one."""
    return {
        name: value for name, value in variables.items() if len(value) >= _SHORTEST_SECRET and _names_a_secret(name)
    }


def secrets_in_dotenv(text: str) -> dict[str, str]:
    """Pick the secrets from the text of a `.env` file."""
    variables = {}
    for name, double_quoted, single_quoted, bare in re.findall(_DOTENV_LINE, text):
        variables[name] = double_quoted or single_quoted or bare
    return secrets_in(variables)


class Masker:
    """Replaces secrets, paths and the host's name with placeholders.

    `places` maps a path to its placeholder, and `secrets` maps a variable's name to its value.
    """

    def __init__(self, places: Mapping[str, str], secrets: Mapping[str, str], host_name: str = "") -> None:
        self._places = _longest_first({path: placeholder for path, placeholder in places.items() if path.strip("/")})
        self._secrets = _longest_first({value: f"<secret:{name}>" for name, value in secrets.items()})
        self._host = os.fsencode(host_name) if len(host_name) > 1 and host_name != "localhost" else b""
        self.longest_secret = max(map(len, self._secrets), default=0)  # in bytes

    def reversibly(self, text: str) -> str:
        """Mask only what `expand` can put back."""
        return os.fsdecode(self._mask_secrets_and_places(os.fsencode(text)))

    def text(self, text: str) -> str:
        """Mask a text as `content` masks bytes."""
        return self.content(text.encode(errors="replace")).decode(errors="replace")

    def content(self, content: bytes) -> bytes:
        """Mask the known secrets and paths, whatever looks like a credential, and the names of the user and host."""
        content = self._mask_secrets_and_places(content)
        for hint, shape in _TOKEN_SHAPES.items():
            if hint in content:
                content = re.sub(shape, b"<secret>", content)
        if b"pytest-of-" in content:
            content = re.sub(rb"pytest-of-[\w.-]+", b"pytest-of-user", content)
        if self._host and self._host in content:
            host_as_a_word = rb"(?<![\w<-])" + re.escape(self._host) + rb"(?![\w-])"
            content = re.sub(host_as_a_word, b"<host>", content)
        return content

    def holds_secret(self, content: bytes) -> bool:
        """Tell whether the content holds a known secret, or something that looks like a credential."""
        if any(secret in content for secret in self._secrets):
            return True
        return any(hint in content and re.search(shape, content) for hint, shape in _TOKEN_SHAPES.items())

    def _mask_secrets_and_places(self, content: bytes) -> bytes:
        for secret, placeholder in self._secrets.items():
            content = content.replace(secret, placeholder)
        for path, placeholder in self._places.items():
            if path in content:
                # A one-part path such as /tmp must start a path; a longer one is unmistakable anywhere.
                start = _START_OF_A_PATH if path.count(b"/") == 1 else b""
                content = re.sub(start + re.escape(path) + _END_OF_A_NAME, placeholder, content)
        return content


def expand(text: str, paths: Mapping[str, str], variables: Mapping[str, str]) -> str:
    """Put paths (by placeholder) and secrets (by variable name) back into a pinned command or value."""

    def value_of(placeholder: re.Match[str]) -> str:
        name = placeholder["variable"]
        if not name:
            return paths.get(placeholder[0], placeholder[0])
        if name not in variables:
            raise CannotRun(f"A pinned command holds ${name}, which is not set or is withheld; pass it with --env.")
        return variables[name]

    return re.sub(_PLACEHOLDER, value_of, text)


def _names_a_secret(name: str) -> bool:
    return bool(re.search(_SECRET_NAME, name.upper())) and not re.search(_NOT_SECRET_NAME, name.upper())


def _longest_first(placeholders: Mapping[str, str]) -> dict[bytes, bytes]:
    """Order what is to be replaced, so that `/home/a/repo` is found before `/home/a`."""
    return {os.fsencode(text): os.fsencode(placeholders[text]) for text in sorted(placeholders, key=len, reverse=True)}
