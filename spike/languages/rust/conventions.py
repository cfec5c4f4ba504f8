"""How Rust projects name and arrange their files."""

import posixpath
import re
from collections.abc import Callable

from spike.languages.conventions import Conventions, path_beside
from spike.languages.rust import LANGUAGE

_MODULE_FOR_TESTS = r"#\[cfg\([^\]]*\btest\b[^;{]*;"  # `#[cfg(test)] mod tests;`
_MODULE = r"\bmod (\w+);"
_NAMED_FILE = r'(?:#\[path\s*=|include!\()\s*"([^"]+)\.rs"'  # `#[path = "../a.rs"]` or `include!("a.rs")`


class RustConventions(Conventions):
    """The conventions of cargo."""

    manifests = ("Cargo.toml",)
    project_markers = ("Cargo.toml",)
    manifests_with_dependencies = ("Cargo.toml",)
    dependency_sections = (
        "dependencies",
        "dev-dependencies",
        "build-dependencies",
        "workspace",
        "features",
        "target",
        "patch",
    )
    lock_files = ("Cargo.lock",)
    shared_config = ("rust-toolchain*", "config.toml")

    compiled_suffixes = LANGUAGE.suffixes
    comment_prefixes = (("//", LANGUAGE.suffixes),)
    folder_stems = ("mod",)

    test_declaration = r"#\[(?:\w+::)?test"  # also `#[tokio::test]`
    # There are no `own_test_file_names`: tests lie among the code, so a `checker.rs` with tests in it is still code.

    environment_folders = ("target",)
    run_caches = ("target",)

    reaching_outside = r"home_dir"

    def workspace_members(self, read: Callable[[str], str]) -> list[str] | None:
        import tomllib  # which `spike verify` does not need

        workspace = tomllib.loads(read("Cargo.toml")).get("workspace")
        if workspace is None:
            return []
        # A crate that a member depends on is a member too, and cargo refuses any other that is not excluded.
        return ["**", *(f"!{folder}{below}" for folder in workspace.get("exclude", ()) for below in ("", "/**"))]

    def holds_tests(self, source: str) -> bool:
        return bool(re.search(rf"{self.test_declaration}|#!\[cfg\(test", source))

    def serves_tests(self, source: str) -> bool:
        """Code often holds its own tests."""
        return False

    def references(self, path: str, source: str) -> set[str]:
        """The modules of `src/cart.rs` lie in `src/cart`, and those of a crate's root or a `mod.rs` lie beside it."""
        code = re.sub(_MODULE_FOR_TESTS, "", source)
        stem = posixpath.basename(path).removesuffix(".rs")
        folder = "." if stem in ("lib", "main", "mod") else stem
        modules = [f"{folder}/{name}" for name in re.findall(_MODULE, code)]
        modules += [name.removesuffix("/mod") for name in re.findall(_NAMED_FILE, code)]
        return {path_beside(path, module) for module in modules}


CONVENTIONS = RustConventions()
