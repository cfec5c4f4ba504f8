"""What a `Cargo.toml` gives to those who use the crate. See `spike.languages.distribution`."""

import tomllib
from typing import Any

from spike.languages.distribution import Distribution, Entry, Offer, files_under, within
from spike.languages.tree import Tree
from spike.model.globs import compile_globs

_OF_A_PROFILE = ("panic", "overflow-checks", "debug-assertions")  # the others change only speed and size


class CargoDistribution(Distribution):
    """How to read `Cargo.toml`."""

    def offer(self, folder: str, tree: Tree) -> Offer:
        path = within(folder, "Cargo.toml")
        manifest = tomllib.loads(tree.text(path))
        package = manifest.get("package", {})
        offer = Offer()
        for label, places in _targets(manifest, files_under(folder, tree)).items():
            file = next((within(folder, place) for place in places if within(folder, place) in tree.paths), "")
            offer.entries[label] = Entry(path, places[0], bool(file), file)

        offer.settings["crate-type"] = sorted(manifest.get("lib", {}).get("crate-type", ["lib"]))
        offer.settings["default-run"] = package.get("default-run")
        for name, profile in manifest.get("profile", {}).items():
            offer.settings |= {f"profile.{name}.{key}": profile[key] for key in _OF_A_PROFILE if key in profile}
        return offer

    def packaged(self, folder: str, tree: Tree) -> dict[str, set[str]]:
        package = tomllib.loads(tree.text(within(folder, "Cargo.toml"))).get("package", {})
        included = package.get("include")
        excluded = package.get("exclude", [])
        if not isinstance(included or excluded, list):  # the workspace decides
            return {}
        chosen = compile_globs(included or ["*", *(f"!{glob}" for glob in excluded)])
        sources = {name: path for name, path in files_under(folder, tree).items() if name.startswith("src/")}
        return {"cargo": {path for name, path in sources.items() if chosen.match(name)}}


def _targets(manifest: dict[str, Any], files: dict[str, str]) -> dict[str, list[str]]:
    """List the places at which each of a crate's targets may lie, by a label. Cargo finds some by itself."""
    package = manifest.get("package", {})
    crate = package.get("name", "")
    library = manifest.get("lib", {})
    targets = {}
    if library or "src/lib.rs" in files:
        targets[f"the library `{library.get('name', crate).replace('-', '_')}`"] = [library.get("path", "src/lib.rs")]
    if isinstance(package.get("build"), str) or ("build.rs" in files and package.get("build", True)):
        targets["the build script"] = [package["build"] if isinstance(package.get("build"), str) else "build.rs"]

    for binary in manifest.get("bin", []):
        name = binary.get("name", "")
        usual = [f"src/bin/{name}.rs", f"src/bin/{name}/main.rs", *(["src/main.rs"] if name == crate else [])]
        targets[f"the command `{name}`"] = [binary["path"]] if "path" in binary else usual
    if package.get("autobins", True):
        claimed = {place for places in targets.values() for place in places}
        found = {name.split("/")[2].removesuffix(".rs"): name for name in files if name.startswith("src/bin/")}
        for name, place in {crate: "src/main.rs", **found}.items():
            if place in files and place not in claimed:
                targets.setdefault(f"the command `{name}`", [place])
    return targets


DISTRIBUTION = CargoDistribution()
