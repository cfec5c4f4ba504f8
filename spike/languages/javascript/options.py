"""What spike knows of the command-line options of `node --test`, jest and vitest."""

import re

from spike.model.frozen import frozen

# Regular expressions for the names of options, without their dashes and ignoring case: `--run-in-band` is `runinband`.
OptionNames = tuple[str, ...]

COVERAGE: OptionNames = (r"(collect|test|experimentaltest)?coverage\w*",)  # of any runner


@frozen
class CommandLine:
    """How one runner is called.

    An option that is no known switch is taken to own the next word. If that is wrong, the runner still reads it right.
    """

    programs: tuple[str, ...]
    switches: OptionNames  # these take no value
    replaced: OptionNames  # these are dropped, since spike reports, and runs each test once and to the end
    narrowing: OptionNames  # these choose tests, so they hold for the suite and not where spike names the files
    lists: OptionNames = ()  # these take every word up to the next option
    required_word: str = ""  # what makes the program a test runner


def is_one_of(names: OptionNames, option: str) -> bool:
    """Tell whether an option, such as `--no-coverage.all=true`, has one of these names."""
    name = re.split("[=.]", option.removeprefix("--no-"))[0].replace("-", "")
    return any(re.fullmatch(pattern, name, re.IGNORECASE) for pattern in names)


_NODE = CommandLine(
    programs=("node", "tsx"),
    required_word="--test",
    switches=(
        "test",
        "test(only|forceexit|randomize|updatesnapshots)",
        "watch",
        r"(enable|expose|trace|inspect)\w*",
        r"experimental(?!loader|configfile|defaulttype|specifier|testisolation|testtag)\w*",  # those take a value
    ),
    replaced=(
        "test",
        r"(experimental)?testcoverage\w*",
        r"test(reporter\w*|shard|updatesnapshots|rerunfailures)",
        r"(watch|inspect)\w*",
        "tsconfig|cache",  # tsx's own
    ),
    narrowing=("test(namepattern|skippattern|only)", "experimentaltesttagfilter"),
)

_JEST = CommandLine(
    programs=("jest", "jest.js"),
    switches=(
        "i|runinband",
        "verbose|silent|colors?|logheapusage",
        r"cache|forceexit|detect\w+|passwithnotests",
        "(clear|reset)mocks",
    ),
    replaced=(
        "b|bail",
        "ci|u|updatesnapshot",
        r"(collect)?coverage\w*",
        r"watch\w*",
        "reporters|json|outputfile|testresultsprocessor",
        r"o|onlychanged|f|onlyfailures|changed\w+|lastcommit",
        "findrelatedtests|runtestsbypath|listtests|shard",
    ),
    narrowing=("t|testnamepattern", "testpath(ignore)?patterns?", "testmatch|testregex", "(select|ignore)projects"),
    lists=(
        r"roots|\w*projects",
        r"setupfiles\w*",
        r"\w+patterns|testmatch|testregex",
        "module(paths|directories|fileextensions)",
    ),
)

_VITEST = CommandLine(
    programs=("vitest", "vitest.mjs"),
    switches=("globals|dom|isolate|typecheck|fileparallelism", "passwithnotests|allowonly", "logheapusage|color"),
    replaced=(
        "run|bail",
        "u|update",
        "w|watch",
        "coverage|reporter|outputfile",
        r"ui|open|api|standalone|inspect\w*",
        "changed|shard|sincelastrun|lastfailed",
    ),
    narrowing=("t|testnamepattern", "exclude", "tagsfilter"),
)

COMMAND_LINES = {"node": _NODE, "jest": _JEST, "vitest": _VITEST}
