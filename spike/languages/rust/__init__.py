"""Rust: `cargo test`."""

from spike.languages.language import Language

LANGUAGE = Language(name="rust", suffixes=(".rs",), runners=("cargo",))
