"""SSH signatures, through `ssh-keygen -Y`."""

import base64
import os
import subprocess
from pathlib import Path

from spike.model.errors import BadData, CannotRun, Usage
from spike.model.text import one_line
from spike.system.files import read_if_file, scratch_folder

NAMESPACE = "spike"
_ARMOUR = (b"-----BEGIN SSH SIGNATURE-----", b"-----END SSH SIGNATURE-----")


def sign(content: bytes, key: Path) -> bytes:
    # From a file, since ssh-keygen asks on the terminal only if that is its stdin. In a new folder, since it can
    # keep a signature that it finds and still exit 0.
    with scratch_folder() as folder:
        (folder / "signed").write_bytes(content)
        stdin = None if os.isatty(0) else b""
        done = _ssh_keygen(stdin, "sign", "-q", "-f", str(key), "-n", NAMESPACE, str(folder / "signed"))
        signature = read_if_file(folder / "signed.sig")
    if done.returncode or not signature:
        said = one_line(done.stderr.decode(errors="replace"))
        locked = "passphrase" in said
        advice = "type its passphrase on a terminal, or `ssh-add` it" if locked else "give --sign an SSH private key"
        raise Usage(f"ssh-keygen cannot sign with {key} ({said}); {advice}.")
    return signature


def signer_of(content: bytes, signature: Path, signers: Path | None) -> str:
    """The principal from `signers`; without that list, only the key's fingerprint, which proves no identity."""
    common = ("-n", NAMESPACE, "-s", str(signature))
    done = _ssh_keygen(content, "check-novalidate", *common)
    if done.returncode or not _is_canonical(signature.read_bytes()):
        raise BadData("The signature does not match SHA256SUMS; ask for an intact copy.")
    key = done.stdout.decode(errors="replace").split()[-1]
    if signers is None:
        return key
    found = _ssh_keygen(b"", "find-principals", "-f", str(signers), "-s", str(signature))
    for principal in found.stdout.decode(errors="replace").splitlines():
        if _ssh_keygen(content, "verify", "-f", str(signers), "-I", principal, *common).returncode == 0:
            return principal
    raise BadData(f"The evidence is signed by {key}, which {signers} does not allow; check who sent it.")


def _is_canonical(signature: bytes) -> bool:
    """ssh-keygen forgives some changed bytes: in the armour, the padding and the version."""
    try:
        blob = base64.b64decode(b"".join(signature.splitlines()[1:-1]))
    except ValueError:
        return False
    text = base64.b64encode(blob)
    lines = [_ARMOUR[0], *(text[at : at + 70] for at in range(0, len(text), 70)), _ARMOUR[1], b""]
    return blob.startswith(b"SSHSIG\0\0\0\1") and signature == b"\n".join(lines)


def _ssh_keygen(stdin: bytes | None, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["ssh-keygen", "-Y", *arguments], input=stdin, capture_output=True)
    except FileNotFoundError:
        raise CannotRun("ssh-keygen is not on PATH; install OpenSSH's client to sign or check signatures.") from None
