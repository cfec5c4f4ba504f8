"""How projects name and arrange their files in the languages that spike runs only through JUnit XML."""

from spike.languages.conventions import Conventions

_JVM = (".java", ".kt", ".kts", ".scala", ".groovy")
_C_FAMILY = (".c", ".h", ".cc", ".cpp", ".cxx", ".cs")
_SHELLS = (".sh", ".bash", ".zsh", ".ps1")
_SCRIPTS = (".rb", ".php", ".pl", ".pm", ".lua", ".ex", ".exs", ".r", ".jl", ".vue", ".svelte", ".sql")
_NATIVE = (".hpp", ".cu", ".m", ".mm", ".swift", ".dart", ".zig", ".f90")
_FUNCTIONAL = (".fs", ".hs", ".ml", ".elm", ".clj", ".cljs", ".erl")


class OtherConventions(Conventions):
    """The conventions of Java, C, Ruby, the shell and all other languages that have no folder of their own."""

    project_markers = ("pom.xml",)
    dependency_files = (r"(?:^|/)(?:pom\.xml|build\.gradle(?:\.kts)?)$",)

    other_source_suffixes = (*_JVM, *_C_FAMILY, *_SHELLS, *_SCRIPTS, *_NATIVE, *_FUNCTIONAL)
    compiled_suffixes = (".c", ".cc", ".cpp", ".h", ".hpp", ".f90", ".proto")
    interpreters = ("sh", "bash", "zsh", "ruby", "perl")
    comment_prefixes = (
        ("//", (*_JVM, *_C_FAMILY, ".swift", ".dart", ".php", ".zig", ".fs")),
        ("--", (".lua", ".hs", ".sql", ".elm")),
        (";;", (".clj", ".cljs", ".el", ".lisp", ".scm")),
        ("%", (".erl",)),
    )
    leading_lines = (
        r"#!(?!\[)",  # a shebang, but not Rust's `#![attribute]`
        r"<\?php",
        r"# frozen_string_literal",
    )

    test_declaration = "@Test"

    output_globs = (".gradle",)


CONVENTIONS = OtherConventions()
