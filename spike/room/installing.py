"""Names that are still imported from here."""

from spike.languages.javascript.npm import install_locked, lock_file
from spike.languages.python.pip import requirements, set_up_venv

__all__ = ["install_locked", "lock_file", "requirements", "set_up_venv"]
