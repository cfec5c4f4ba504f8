"""What the names in a test suggest. Libraries borrow names from each other, so each list serves both languages."""

import re

from spike.model.frozen import frozen


@frozen
class Meaning:
    """What an assertion of some name demands."""

    operator: str
    operand_count: int  # any further arguments are a message


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


_KINDS_OF_EQUAL = ("List", "Tuple", "Dict", "Set", "Sequence", "MultiLine")
XUNIT_ASSERTIONS = {
    "assertEqual": Meaning("==", 2),
    "assertEquals": Meaning("==", 2),
    **{f"assert{kind}Equal": Meaning("==", 2) for kind in _KINDS_OF_EQUAL},
    "assertCountEqual": Meaning("loose", 2),
    "assertNotEqual": Meaning("!=", 2),
    "assertTrue": Meaning("true", 1),
    "assertFalse": Meaning("not", 1),
    "assertIs": Meaning("is", 2),
    "assertIsNot": Meaning("is not", 2),
    "assertIsNone": Meaning("is None", 1),
    "assertIsNotNone": Meaning("is not None", 1),
    "assertIsInstance": Meaning("isinstance", 2),
    "assertIn": Meaning("in", 2),
    "assertNotIn": Meaning("not in", 2),
    "assertLess": Meaning("<", 2),
    "assertLessEqual": Meaning("<=", 2),
    "assertGreater": Meaning(">", 2),
    "assertGreaterEqual": Meaning(">=", 2),
}

# These are searched for within a name or a text.

EXPECTS_AN_ERROR = re.compile("raises|warns|throw|rejects", re.IGNORECASE)  # in an assertion's name
FAKES = re.compile("patch|mock|setattr|setitem|stub|spyOn|approx|^any", re.IGNORECASE)  # in a function's name
HANDLES_ERRORS = re.compile(r"(?:\bsuppress|\.catch)$")  # a function that is called in place of a handler
RAISES_AGAIN = re.compile(r"\b(?:raise|throw|reject)\b")  # in a handler
SET_UP_FILE = re.compile(r"^[\w./:-]*\.(?:py|[cm]?[jt]s|json|db)$", re.IGNORECASE)  # a text such as "data/cases.json"
CATCHES_FAILURES = re.compile(
    rb"""  except \s* :
         | except \b .* \b (?: AssertionError | Exception | BaseException ) \b
         | suppress\(
         | \b catch \b""",
    re.VERBOSE,
)
LOADS_A_MODULE = ("require(", "await import(")  # how such an expression begins

# These must match a whole name.

# A call that is given nothing but perhaps a file's name, such as `cases()` or `load("cases.json")`.
LOADS_CASES = re.compile(r"""\w+\((?:[^,]*\.\w+["'`])?\)""")
# Values that say where things are on this machine.
PLACES_ON_THE_MACHINE = _any_of(r"sys\.executable", r"process\.execPath", "__file__", "__dirname", "__filename")
# Functions whose arguments are nothing that the code under test is given.
TAKES_NO_INPUTS = _any_of(
    *("require", r"import\w*"),
    *("(?:do|un)?[mM]ock(?:Module)?", "hoisted", "spyOn", "method"),
    *("getattr", "hasattr", "delattr", "isinstance"),
    *(r"skip\w*", "xfail", "fail", "subTest", "fixture", "plan", "assertions", "approx", "expect"),
    *("print", "log", "getLogger", r"\w*filter(?:warnings)?", "sleep", "setTimeout"),
)
# Besides Python's built-in functions, the modules, classes and functions that only convert or load data.
PLAIN_LIBRARIES = _any_of(
    *("json", "csv", "yaml", "toml(?:lib)?", "itertools", "product", "textwrap", "dedent", "re", "copy", "deepcopy"),
    *("decimal", "Decimal", "fractions", "Fraction", "math", "isclose", "uuid", "UUID", "pathlib", r"\w*Path"),
    *("datetime", "dt", "date", "timedelta", "timezone", "SimpleNamespace", "np", "numpy", "pd", "pandas"),
    *("pytest", "approx", "expect", "fs", "path", "readFileSync", "structuredClone", "parseInt", "parseFloat"),
    *("JSON", "Math", "Object", "Array", "Number", "String", "BigInt", "Date", "Map", "Set", "Buffer", "URL", "RegExp"),
)
# The methods of texts, lists, dicts and paths that do no more than that.
PLAIN_METHODS = _any_of(
    *("items", "keys", "values", "entries", "forEach", "map", "flatMap", "filter", "every", "some", "slice", "concat"),
    *("split", "splitlines", "join", "[lr]?strip", "trim", "lower", "upper", "to(?:Lower|Upper)Case", "toFixed"),
    *("(?:starts|ends)[wW]ith", "includes", "count", "encode", "decode", "read_text", "read_bytes", "readlines"),
)
# Methods that pick a part of what they are called on, as a subscript does.
LOOKUP_METHODS = _any_of(r"(?:get|find|query|select|has|index)\w*", "xpath", "group", "at")
# Functions whose first argument names something that must exist.
SET_UP_FUNCTIONS = _any_of(
    *("patch", "object", "setattr", "setitem"),
    *("open", "join", "joinpath", "resolve", r"\w*File(?:Sync)?"),
    *("connect", r"execute\w*"),
)
# Keywords and keys that say how to run something, and not on what.
SET_UP_KEYWORDS = _any_of(
    *("encoding", "errors", "exist_ok", "parents"),
    *("cwd", "timeout", "capture_output", "text", "check", "shell"),
    *("autospec", "id", "ids", "msg"),
)
# Functions that any test may call, whatever it is about.
TESTING_FUNCTIONS = _any_of(
    *(r"assert\w*", "expect", r"to[A-Z]\w*", "ok", "equal", r"\w+Equal", "match"),
    *("raises", "warns", "throws", "rejects"),
    *("test", "it", "describe", "parametrize", "param", "fixture", "subTest", r"skip\w*"),
    *("items", "keys", "values", "entries", "forEach", "each", "log", "require"),
)
