"""The corpus: the facts of real runs, each with the verdict that it got. `make corpus` records it anew."""

import io
import tarfile
from pathlib import Path

ARCHIVE = Path(__file__).with_name("stories.tar.xz")
# What the judge does not read: outputs, pages and checksums.
_LEFT_OUT = ("*.out", "*.diff", "*.html", "*.log", "SHA256SUMS*", "statement.json", ".git*")


def unpack(folder):
    """Write each story into `folder` as an evidence folder, and list them."""
    with tarfile.open(ARCHIVE) as archive:
        for member in archive:
            path = folder / member.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
    return sorted(folder.iterdir())


def judged_files(bundle):
    """List the files of an evidence folder that the judge reads."""
    files = [path for path in sorted(bundle.rglob("*")) if path.is_file()]
    return [path for path in files if not any(path.match(pattern) for pattern in _LEFT_OUT)]


def pack(bundles):
    """Store what the judge reads of these evidence folders, with no owner or time."""
    with tarfile.open(ARCHIVE, "w:xz", preset=9) as archive:
        for bundle in bundles:
            for path in judged_files(bundle):
                member = tarfile.TarInfo(str(path.relative_to(bundle.parent)))
                member.size = path.stat().st_size
                archive.addfile(member, io.BytesIO(path.read_bytes()))
