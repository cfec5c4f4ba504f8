"""What the user asks of `spike replay`."""

from pathlib import Path

from spike.model.frozen import frozen


@frozen
class ReplayRequest:
    """A bundle, and the options of `spike replay`."""

    source: Path
    run: bool = True  # or else only the records are checked
    repo: Path | None = None  # a checkout that must be the judged tree, and that lends its packages
    pin_id: str | None = None  # the pin that the bundle must be for
    signers: Path | None = None  # an SSH allowed_signers file, one of whose keys must have signed it
    setup: bool = False  # install the recorded packages in a scratch folder
    python: str | None = None
    passed_on: tuple[str, ...] = ()  # variables that the bundle's code gets, although they look secret
    current_rules: bool = False
    exposed: tuple[Path, ...] = ()  # those of the paths that the spike's rooms were lent, to lend here too
    sandbox: bool = True
    hosts: tuple[str, ...] = ()  # that confined code may reach
    jobs: int | None = None
