"""Advice that is given alike when a task is prepared and in its verdict."""

EXPOSE_ADVICE = "start with --expose PATH for the file or folder that they need."
