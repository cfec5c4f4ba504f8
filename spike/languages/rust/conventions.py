"""How Rust projects name and arrange their files."""

from spike.languages.conventions import Conventions
from spike.languages.rust import LANGUAGE


class RustConventions(Conventions):
    """The conventions of cargo."""

    manifests = ("Cargo.toml",)
    project_markers = ("Cargo.toml",)
    manifests_with_dependencies = ("Cargo.toml",)
    dependency_sections = ("dependencies", "dev-dependencies", "build-dependencies", "workspace", "features", "target")

    compiled_suffixes = LANGUAGE.suffixes
    comment_prefixes = (("//", LANGUAGE.suffixes),)
    folder_stems = ("mod",)

    test_declaration = r"#\[(?:\w+::)?test"  # also `#[tokio::test]`
    # There are no `own_test_file_names`: tests lie among the code, so a `checker.rs` with tests in it is still code.

    environment_folders = ("target",)
    run_caches = ("target",)

    reaching_outside = r"home_dir"


CONVENTIONS = RustConventions()
