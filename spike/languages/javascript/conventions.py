"""How JavaScript and TypeScript projects name and arrange their files."""

from spike.languages.conventions import Conventions
from spike.languages.javascript import LANGUAGE


class JavaScriptConventions(Conventions):
    """The conventions of npm and its kin, and of the test runners for Node.js."""

    manifests = ("package.json",)
    project_markers = ("package.json",)
    manifests_with_dependencies = ("package.json",)
    dependency_sections = (
        "dependencies",
        "devDependencies",
        "peerDependencies",
        "optionalDependencies",
        "overrides",
        "resolutions",
        "pnpm",
    )
    dependency_files = (r"(?:^|/)pnpm-workspace\.yaml$",)

    no_code_files = (
        r"\.d\.[cm]?ts$",
        r"(?:^|/)(?:\.?biome|eslint\.config|prettier\.config)\.\w+$",
    )
    code_dotfiles = ("babel", "swc")
    extension_suffixes = (".node",)
    interpreters = ("node",)
    comment_prefixes = (("//", LANGUAGE.suffixes),)

    folder_stems = ("index",)

    test_declaration = r"(?:test|it|describe)(?:\.\w+)*[(`]"  # also `it.each` with a template
    own_test_file_names = r"(?:^|[._-])(?:test|spec)s?[._-]"  # as in `parser-tests.js`
    test_data_folders = ("__fixtures__", "node_modules")
    location_keys = ("roots", "rootDir", "modulePaths")

    package_folders = ("node_modules",)
    output_globs = (".next", ".turbo")
    environment_folders = ("node_modules",)
    run_caches = (".cache", ".vite", ".vite-temp")

    reaching_outside = r"homedir|\.HOME\b|\bfetch\("


CONVENTIONS = JavaScriptConventions()
