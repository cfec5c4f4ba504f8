"""The modules that a Python file loads, read from its text, which need not parse. See `spike.languages.loading`."""

import posixpath
import re
from pathlib import PurePosixPath

_IMPORT = re.compile(
    r"""(?mx) (?: ^ | [:;] ) [ \t]*
    (?: from [ \t]+ (?P<dots>\.*) (?P<package>[\w.]*) [ \t]+ )?
    import \b [ \t]*
    (?P<names> \( (?: \#.* | [^)\#] )*+ | (?: \\\n | [^\n;\#] )* )  # `(a, b)` over several lines, or `a, b as c`
    """
)
# A module's name in a string: "app.rules", "app.rules:main", or the start of one, as in f"plugins.{name}".
_DOTTED_STRING = re.compile(r"""["'](\w+\.[\w.]*)["':{%]""")
# The module of "examples:main".
_BEFORE_A_COLON = re.compile(r"""["'](\w+):[A-Za-z_]\w*["']""")
# Packages whose modules are all loaded: Django's apps, and one that is searched as in `iter_modules(a.b.__path__)`.
_DJANGOS_APPS = re.compile(r"(?m)^\w*_APPS\b[^=\n]*=[^(\[\n]*[(\[]([^])]*)")
_FOLDERS_OF_AN_APP = ("migrations", "templatetags", "management/commands")
_SEARCHED_PACKAGE = re.compile(r"(?:iter_modules|walk_packages)\(\s*(?:path=)?([\w.]+)\.__path__")
# A call that loads whatever it is given. The group is the text of its arguments, up to the end of a line that has any.
_LOADING_CALL = re.compile(r"(?:import_module|__import__|run_module|run_path|spec_from_file_location|exec)\(\s*(.*)")
_STRING = re.compile(r"""["']([\w ./-]+)["']""")


def references(path: str, source: str) -> set[str]:
    """Collect the modules that the file at `path` imports, or names in a string."""
    folder = posixpath.dirname(path)
    found: set[str] = set()
    on_the_path = set()
    for statement in _IMPORT.finditer(source):
        modules = _modules_of(statement)
        if statement["dots"]:
            package = posixpath.join("/", folder, *[".."] * (len(statement["dots"]) - 1))
            found.update(posixpath.normpath(f"{package}/{module}") for module in [".", *modules])
        else:
            on_the_path.update(modules)
    for dotted in _DOTTED_STRING.findall(source):
        if not dotted.endswith(".py"):
            on_the_path.update(_with_packages(dotted + "*" if dotted.endswith(".") else dotted)[1:])
    on_the_path.update(_BEFORE_A_COLON.findall(source))
    apps = [app.partition(".apps.")[0] for listed in _DJANGOS_APPS.findall(source) for app in _STRING.findall(listed)]
    for package in apps + _SEARCHED_PACKAGE.findall(source):
        on_the_path.update(_with_packages(f"{package}.*"))
    for app in apps:
        on_the_path.update(f"{app.replace('.', '/')}/{folder}/*" for folder in _FOLDERS_OF_AN_APP)
    for arguments in _LOADING_CALL.findall(source):
        on_the_path.update(_modules_in_arguments(arguments))

    # The folder of a script, or one above it, may be on the search path. So may any that the file puts there.
    roots = [posixpath.normpath(f"/{parent}").rstrip("/") for parent in PurePosixPath(path).parents]
    if "sys.path" in source or "syspath_prepend" in source:
        roots += [text.strip("./") for text in _STRING.findall(source)]
    return found | on_the_path | {f"{root}/{module}" for root in roots for module in on_the_path}


def _modules_of(statement: re.Match[str]) -> list[str]:
    """List what an import may load: `from a import b as c` gives `a` and `a/b`."""
    modules = []
    for clause in re.sub(r"#.*|[(\\]", "", statement["names"]).split(","):
        words = clause.split()
        if words:
            name = "" if words[0] == "*" else words[0]
            modules += _with_packages(f"{statement['package'] or ''}.{name}")
    return modules


def _modules_in_arguments(arguments: str) -> list[str]:
    """List what a loading call may mean by `"rules"`, `"examples/rules.py"` or `ROOT / "examples" / "rules.py"`."""
    texts = [text.removesuffix(".py").strip("./") for text in _STRING.findall(arguments)]
    return ["/".join(texts[start:]) for start in range(len(texts))]


def _with_packages(dotted: str) -> list[str]:
    """List a module after the packages that are loaded with it: `a.b` gives `a` and `a/b`."""
    parts = [part for part in dotted.split(".") if part]
    return ["/".join(parts[:count]) for count in range(1, len(parts) + 1)]
