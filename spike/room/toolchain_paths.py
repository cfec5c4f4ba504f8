"""A name that is still imported from here."""

from spike.languages.toolchains import toolchain_paths

__all__ = ["toolchain_paths"]
