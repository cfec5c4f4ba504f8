"""The entry point. Errors become exit codes here."""

import os
import sys


def main() -> int:
    arguments = sys.argv[1:]
    # Hooks and verify run all day, so they are reached without typer, rich or GitPython.
    if arguments[:1] == ["hook"] and not {"-h", "--help"} & set(arguments):
        from spike.cli.hook import run_hook

        return run_hook(arguments[1:])
    from spike.cli.failures import guarded

    if os.environ.get("SPIKE_DEBUG") == "1":
        from spike.system.debugging import log_commands

        log_commands()
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    wants_json = "--json" in own
    if own in (["verify"], ["verify", "--json"]):
        import gc

        # A step makes no cycles worth collecting, and the collector would cost a tenth of its time.
        gc.disable()
        from spike.cli.verify import run_verify

        command = arguments[len(own) + 1 :] if "--" in arguments else None
        code = guarded(lambda: run_verify(command, wants_json), wants_json)
        gc.freeze()  # nor at exit
        return code
    from spike.cli.app import run_app

    return guarded(lambda: run_app(arguments), wants_json)


if __name__ == "__main__":
    sys.exit(main())
