"""What a JavaScript file loads, and what loading it does. See `spike.languages.visibility.imports`."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from spike.languages.conventions import path_beside
from spike.languages.javascript import LANGUAGE
from spike.languages.javascript.grammar import GRAMMAR, TYPESCRIPT_SUFFIXES
from spike.languages.javascript.visibility.module import Import, Module, imports_of, read_module
from spike.languages.syntax.trees import field_text, line_of, names_in, parts, text, walk
from spike.languages.visibility.imports import Action, ImportGraph, Load

_BUILT_IN = re.compile(
    r"""(?x) node:.* | (?: assert | buffer | child_process | crypto | events | fs | https? | module | net | os | path
    | process | readline | stream | url | util | worker_threads | zlib ) (?:/\w+)?"""
)
_KEEPS_IMPORTS = re.compile(r'"(?:verbatimModuleSyntax|preserveValueImports)"\s*:\s*true|"importsNotUsedAsValues"')
_CHANGING = ("call_expression", "assignment_expression", "augmented_assignment_expression", "new_expression")
_OWN_TO_A_MODULE = ("module", "exports", "console")
# A call whose result is kept is taken to make a value, unless its name says otherwise.
_REGISTERS = re.compile(r"(?i)register|define|install|subscribe|listen|model|\.(?:on|use|add\w*|set|push)$")


class JavaScriptImports(ImportGraph):
    """The imports among the JavaScript and TypeScript files of one tree."""

    def loads_of(self, path: str) -> list[Load]:
        module = self.module(path)
        if module is None:
            return []
        effects = [statement.start_byte for statement in parts(module.root) if _has_an_effect(statement)]
        loads = []
        for entry in module.imports:
            if entry.is_type or _BUILT_IN.fullmatch(entry.source) or self._is_dropped_by_the_compiler(entry, module):
                continue
            # An `import` runs before the rest of its file, wherever it stands.
            is_hoisted = entry.statement.type in ("import_statement", "export_statement")
            actions_before = 0 if is_hoisted else sum(start < entry.statement.start_byte for start in effects)
            target = self.find(entry.source, path) or entry.source
            loads.append(Load(entry.source, target, bool(entry.name), actions_before=actions_before))
        return loads

    def actions_of(self, path: str) -> list[Action]:
        module = self.module(path)
        if module is None:
            return [] if path.endswith(".json") else [Action(1, "")]  # such as a style sheet
        return list(_actions(module))

    def possible_importers(self, path: str) -> list[str]:
        stem = posixpath.splitext(path)[0].removesuffix("/index")
        return self.tree.mentioning(posixpath.basename(stem), like=path)

    def module(self, path: str) -> Module | None:
        """Read one of the tree's files, if it is JavaScript or TypeScript."""
        return read_module(path, self.tree.content(path)) if path.endswith(LANGUAGE.suffixes) else None

    def find(self, source: str, importer: str) -> str | None:
        """Find the file that an import means. Returns None for an installed package."""
        if source.startswith("."):
            stems = [path_beside(importer, source).lstrip("/")]
        elif alias := re.match(r"(?:[@~]/|#)(.+)", source):
            folders = importer.split("/")[:-1]
            roots = ["/".join(folders[:count]) for count in range(len(folders), -1, -1)]
            stems = [posixpath.join(root, alias[1]) for root in roots]
        else:
            return None
        for stem in stems:
            bare = posixpath.splitext(stem)[0] if stem.endswith(LANGUAGE.suffixes) else stem
            files = [
                f"{start}{suffix}".lstrip("/") for start in (bare, f"{stem}/index") for suffix in LANGUAGE.suffixes
            ]
            for path in [stem, *files]:
                if path in self.tree.paths:
                    return path
        return None

    def _is_dropped_by_the_compiler(self, entry: Import, module: Module) -> bool:
        is_unused = bool(entry.name) and not entry.is_passed_on and entry.name not in module.values
        is_compiled = module.path.endswith(TYPESCRIPT_SUFFIXES) and entry.statement.type == "import_statement"
        return is_unused and is_compiled and self._drops_unused_imports

    @cached_property
    def _drops_unused_imports(self) -> bool:
        configs = self.tree.texts([path for path in self.tree.paths if re.search(r"(?:^|/)tsconfig[^/]*json$", path)])
        return bool(configs) and not any(map(_KEEPS_IMPORTS.search, configs.values()))


def _has_an_effect(statement: Node) -> bool:
    if statement.type != "expression_statement" or parts(statement)[0].type == "string":
        return False
    if imports_of(statement):
        return False
    return not re.match(r"(?:module\.)?exports\b", text(statement))


def _actions(module: Module) -> Iterator[Action]:
    """Find the statements that run on loading, and that call or set something which the module did not make."""
    imported = {entry.name for entry in module.imports}
    nodes = list(walk(module.root, lambda node: node.type not in GRAMMAR.functions and not imports_of(node)))
    values = {field_text(node, "name") for node in nodes if node.type in ("variable_declarator", "class_declaration")}
    for node in nodes:
        is_a_statement = node.parent is not None and node.parent.type == "expression_statement"
        names = names_in(node)[:1] if node.type in (*_CHANGING, "decorator") else []
        if not names or names[0] in _OWN_TO_A_MODULE:
            continue
        is_own_value = names[0] in values - imported and not text(node).startswith(f"{names[0]}(")
        if (is_a_statement and not is_own_value) or node.type == "decorator":
            yield Action(line_of(node), names[0] if is_a_statement else "")
        elif (
            node.type == "call_expression" and names[0] in imported and _REGISTERS.search(field_text(node, "function"))
        ):
            yield Action(line_of(node), "")
