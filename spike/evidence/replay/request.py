"""What the user asks of `spike replay`."""

from pathlib import Path

from spike.model.frozen import frozen


@frozen
class ReplayRequest:
    """A bundle (a verdict's folder of evidence), and the options of `spike replay`."""

    source: Path
    run: bool = True  # or else only the records are checked
    repo: Path | None = None  # a checkout that must be the judged tree, and that lends its packages
    pin_id: str | None = None  # the bundle must be for the `spike start` that printed this id
    signers: Path | None = None  # an SSH allowed_signers file, one of whose keys must have signed it
    setup: bool = False  # install the recorded packages in a scratch folder
    python: str | None = None
    passed_on: tuple[str, ...] = ()  # variables that the bundle's code gets, although they look secret
    current_rules: bool = False  # exit by today's rules, and not by those under which the bundle was made
    exposed: tuple[Path, ...] = ()  # paths outside the judged tree that the recorded tests had, and these may have too
    sandbox: bool = True
    hosts: tuple[str, ...] = ()  # those that code in the sandbox may reach
    jobs: int | None = None
