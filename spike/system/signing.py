"""SSH signatures, through `ssh-keygen -Y`."""

import base64
import os
import subprocess
from pathlib import Path

from spike.model.errors import BadData, CannotRun, Usage
from spike.model.text import one_line
from spike.system.files import read_if_file
from spike.system.scratch import scratch_folder

_NAMESPACE = "spike"
_FIRST_LINE = b"-----BEGIN SSH SIGNATURE-----"
_LAST_LINE = b"-----END SSH SIGNATURE-----"
_LINE_LENGTH = 70
_MAGIC_AND_VERSION = b"SSHSIG\0\0\0\1"


def sign(content: bytes, key: Path) -> bytes:
    """Sign the content with an SSH key, and return the signature. A passphrase is asked for on the terminal."""
    # The content comes from a file, since ssh-keygen asks on the terminal only if that is its stdin. The folder is
    # new, since ssh-keygen can keep a signature that it finds and still exit 0.
    with scratch_folder() as folder:
        (folder / "signed").write_bytes(content)
        stdin = None if os.isatty(0) else b""
        signing = _ssh_keygen(stdin, "sign", "-q", "-f", str(key), "-n", _NAMESPACE, str(folder / "signed"))
        signature = read_if_file(folder / "signed.sig")
    if signing.returncode == 0 and signature:
        return signature
    reason = one_line(signing.stderr.decode(errors="replace"))
    if "passphrase" in reason:
        advice = "type its passphrase on a terminal, or `ssh-add` it"
    else:
        advice = "give --sign an SSH private key"
    raise Usage(f"ssh-keygen cannot sign with {key} ({reason}); {advice}.")


def signer_of(content: bytes, signature: Path, signers: Path | None) -> str:
    """Check the signature, and name who made it from `signers`, a file of allowed signers.

    Without that file, this returns only the key's fingerprint, which proves no identity.
    """
    signature_options = ("-n", _NAMESPACE, "-s", str(signature))
    check = _ssh_keygen(content, "check-novalidate", *signature_options)
    if check.returncode or not _is_canonical(signature.read_bytes()):
        raise BadData("The signature does not match SHA256SUMS; ask for an intact copy.")
    fingerprint = check.stdout.decode(errors="replace").split()[-1]
    if signers is None:
        return fingerprint
    search = _ssh_keygen(b"", "find-principals", "-f", str(signers), "-s", str(signature))
    for principal in search.stdout.decode(errors="replace").splitlines():
        if _ssh_keygen(content, "verify", "-f", str(signers), "-I", principal, *signature_options).returncode == 0:
            return principal
    raise BadData(f"The evidence is signed by {fingerprint}, which {signers} does not allow; check who sent it.")


def _is_canonical(signature: bytes) -> bool:
    """Tell whether the signature is exactly as ssh-keygen writes one.

    ssh-keygen itself forgives some changed bytes: in the first and last lines, the padding and the version.
    """
    try:
        decoded = base64.b64decode(b"".join(signature.splitlines()[1:-1]))
    except ValueError:
        return False
    encoded = base64.b64encode(decoded)
    lines = [encoded[start : start + _LINE_LENGTH] for start in range(0, len(encoded), _LINE_LENGTH)]
    rewritten = b"\n".join([_FIRST_LINE, *lines, _LAST_LINE]) + b"\n"
    return decoded.startswith(_MAGIC_AND_VERSION) and signature == rewritten


def _ssh_keygen(stdin: bytes | None, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    """Run `ssh-keygen -Y`. With `stdin` None, it shares spike's."""
    try:
        return subprocess.run(["ssh-keygen", "-Y", *arguments], input=stdin, capture_output=True)
    except FileNotFoundError:
        raise CannotRun("ssh-keygen is not on PATH; install OpenSSH's client to sign or check signatures.") from None
