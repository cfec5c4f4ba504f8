"""The entry point of the `spike` command.

`spike hook` and `spike verify` run all day, so they are reached from here without typer, rich or GitPython.
"""

import gc
import os
import sys

# spike makes few cycles, and at its usual pace the collector would cost a tenth of a step or of starting up.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000
# While a thread loads the report's libraries, each wait for git would otherwise last several turns of 5 ms.
_SECONDS_BETWEEN_THREAD_SWITCHES = 0.0002


def main() -> int:
    """Run the command that `sys.argv` names, and give its exit code. Errors become exit codes too."""
    arguments = sys.argv[1:]
    wants_help = "-h" in arguments or "--help" in arguments
    if arguments[:1] == ["hook"] and not wants_help:
        from spike.cli.hook import run_hook

        return run_hook(arguments[1:])

    from spike.cli.plain import log_commands, run_reporting_errors

    if os.environ.get("SPIKE_DEBUG") == "1":
        log_commands()
    _put_own_environment_last()
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    sys.setswitchinterval(_SECONDS_BETWEEN_THREAD_SWITCHES)

    # What follows `--` is the user's command, whose options are not spike's.
    spike_arguments = arguments
    users_command = None
    if "--" in arguments:
        dashes = arguments.index("--")
        spike_arguments = arguments[:dashes]
        users_command = arguments[dashes + 1 :]
    wants_json = "--json" in spike_arguments

    if spike_arguments[:1] == ["verify"] and set(spike_arguments[1:]) <= {"--json", "--full"}:
        from spike.cli.verify import run_verify

        wants_all = "--full" in spike_arguments
        exit_code = run_reporting_errors(lambda: run_verify(users_command, wants_json, wants_all), wants_json)
    else:
        from spike.cli.app import run_app

        exit_code = run_reporting_errors(lambda: run_app(arguments), wants_json)
    gc.freeze()  # nothing is worth collecting at exit
    return exit_code


def _put_own_environment_last() -> None:
    """Undo what `uvx` does to PATH, or spike's own `python` and `pytest` would be taken for the project's.

    `uv run` activates the environment that it puts there, which is then the project's.
    """
    own, *others = os.get_exec_path()
    is_active = os.environ.get("VIRTUAL_ENV") == sys.prefix
    if "UV" in os.environ and own == os.path.join(sys.prefix, "bin") and not is_active:
        os.environ["PATH"] = os.pathsep.join([*others, own])


if __name__ == "__main__":
    sys.exit(main())
