"""Which source files a project's other files load, as far as their text shows.

A file *refers* to modules, and has *names* by which it can be referred to. Both are paths without a suffix. One that
begins with `/` leads from the root, any other from a folder on the search path, and `plugins/*` stands for every module
of a folder.
"""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from spike.languages.conventions import conventions_of


def loaded_by(
    loaders: Iterable[str], suspects: Iterable[str], sources: Mapping[str, str], is_set_aside: Callable[[str], bool]
) -> set[str]:
    """Find those of the `suspects` that the `loaders` load, directly or through other suspects.

    `sources` holds the text of both. `is_set_aside` tells whether a path lies apart from the code, as an example does.
    """
    suspects_by_name = defaultdict(list)
    for suspect in suspects:
        for name in _names_of(suspect, is_set_aside):
            suspects_by_name[name].append(suspect)

    loaded: set[str] = set()
    pending = list(loaders)
    while pending:
        loader = pending.pop()
        conventions = conventions_of(loader)
        for reference in conventions.references(loader, sources.get(loader, "")):
            for suspect in suspects_by_name.get(reference, ()):
                if suspect not in loaded and suspect != loader and conventions_of(suspect) is conventions:
                    loaded.add(suspect)
                    pending.append(suspect)
    return loaded


def _names_of(path: str, is_set_aside: Callable[[str], bool]) -> list[str]:
    """List the names of a file, such as `/src/app/rules`, `src/app/rules`, `app/rules`, `rules` and `app/*`."""
    module = conventions_of(path).module_path(path)
    if module is None:
        return []
    parts = module.split("/")
    names = ["/" + module]
    for start in range(len(parts)):
        # A folder that is set aside is not on the search path: `import flask` does not mean `examples/flask.py`.
        if is_set_aside("/".join([*parts[:start], "any"])):
            break
        names.append("/".join(parts[start:]))
    return names + [posixpath.dirname(name) + "/*" for name in names if posixpath.dirname(name).strip("/")]
