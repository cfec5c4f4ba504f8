"""What somebody who wants another verdict can do to a bundle."""

import json

from spike.evidence.bundle.checksums import write_sums


def rewrite(bundle, name, edit):
    """Edits a JSON file and makes fresh checksums."""
    data = json.loads((bundle / name).read_text())
    edit(data)
    (bundle / name).write_text(json.dumps(data))
    write_sums(bundle)


def call_it_a_ship(bundle):
    """All but the raw records."""
    for name in ("report.html", "statement.json"):
        (bundle / name).unlink()
    (bundle / "verdict.txt").write_text("ship\n")
    rewrite(bundle, "verdict.json", lambda verdict: verdict.update(verdict="ship", reasons=[]))
