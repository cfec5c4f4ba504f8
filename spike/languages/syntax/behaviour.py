"""Whether an edit of a source file can change what it does. Comments, formatting, types and the version cannot."""

import ast
import re

from tree_sitter import Node

from spike.languages import is_readable
from spike.languages.python import parsing
from spike.languages.syntax.normalize import normalized
from spike.languages.syntax.trees import parse, parts, text, walk

_VERSION = (
    rb"(?im)^((?: +(?=version=))?(?:(?:export|pub|const|var|let) )*_*version(?:_info)?_*\b[^=\n]*= *)"
    rb"""["'(][\w.,+'" -]*["')]"""
)
_TYPES = r"type_(?:annotation|arguments|parameters|alias_declaration|predicate_annotation)|\w*interface_declaration"
_CASTS = ("as_expression", "satisfies_expression", "non_null_expression")
_FOR_TYPES = ("typing", "typing_extensions", "__future__")


def does_the_same(path: str, old: bytes | None, new: bytes | None) -> bool:
    if old is None or new is None or not is_readable(path):
        return old == new is not None
    old, new = (re.sub(_VERSION, rb"\g<1>0", source) for source in (old, new))
    if path.endswith(".py"):
        return _python_does_the_same(path, old, new)
    shapes = (_shape(path, source) for source in (old, new))
    return (before := next(shapes)) is not None and before == next(shapes)


def _shape(path: str, source: bytes) -> object:
    root = parse(path, source)
    is_typescript = re.search(r"\.[cm]?tsx?$", path) is not None
    casts = [node for node in walk(root) if node.type in _CASTS] if root and is_typescript else []
    bare = bytearray(source)
    for start, end in ((parts(cast)[0].end_byte, cast.end_byte) for cast in casts):
        bare[start:end] = b" " * (end - start)
    if root is None or root.has_error or (root := parse(path, bytes(bare))) is None:
        return None
    return normalized(root, omit=lambda node: is_typescript and _is_a_type(node)), re.findall(rb"//go:.*\S", source)


def _is_a_type(node: Node) -> bool:
    inner = parts(node)[0] if node.type == "export_statement" and parts(node) else node
    is_import = node.type.endswith("port_statement") and re.match(r"(?:im|ex)port type\b", text(node))
    return bool(is_import or re.fullmatch(_TYPES, inner.type))


def _python_does_the_same(path: str, old: bytes, new: bytes) -> bool:
    if not (parsing.parse(old) and parsing.parse(new)):
        return False
    before, after = _Untyped(old), _Untyped(new)
    # A package's own imports are what it offers. Elsewhere one matters if it is used, or new and not for a type.
    differing = {name for name, _ in before.imports ^ after.imports}
    arrived = {name for name, _ in after.imports - before.imports} - after.names_in_types
    needed = differing if path.endswith("__init__.py") else differing & after.names | arrived
    return before.code == after.code and not needed


class _Untyped(ast.NodeTransformer):
    """A module's code without docstrings, annotations and imports."""

    def __init__(self, source: bytes) -> None:
        self.imports: set[tuple[str, str]] = set()
        module = ast.parse(source)
        mentioned = _names(module)
        self.code = ast.dump(self.visit(module))
        self.names = _names(module)
        self.names_in_types = mentioned - self.names

    def generic_visit(self, node: ast.AST) -> ast.AST:
        for name in ("annotation", "returns", "kind", "type_comment"):
            vars(node).update({name: None} if hasattr(node, name) else {})
        return super().generic_visit(node)

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        source = "." * getattr(node, "level", 0) + (getattr(node, "module", None) or "")
        wanted = (each for each in node.names if (source or each.name) not in _FOR_TYPES)
        self.imports |= {(each.asname or each.name.partition(".")[0], f"{source} {each.name}") for each in wanted}

    visit_ImportFrom = visit_Import

    def visit_Pass(self, node: ast.Pass) -> None:
        return None

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        return node.orelse if parsing.last_name(node.test) == "TYPE_CHECKING" else node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST | None:
        return None if "overload" in map(parsing.last_name, node.decorator_list) else self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        is_a_cast = len(node.args) == 2 and ast.unparse(node.func) in ("cast", "t.cast", "typing.cast")
        return self.visit(node.args[1]) if is_a_cast else self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        """In a class with a base or a decorator, an annotated name may be a field."""
        fields = (each for each in node.body if isinstance(each, ast.AnnAssign) and (node.bases or node.decorator_list))
        node.keywords += [ast.keyword(ast.unparse(each.target), ast.Constant(None)) for each in fields]
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        return node.value and self.generic_visit(ast.Assign([node.target], node.value))


def _names(module: ast.AST) -> set[str]:
    texts = (each.value for each in ast.walk(module) if isinstance(each, ast.Constant))  # as in `__all__`
    return {each.id for each in ast.walk(module) if isinstance(each, ast.Name)} | {t for t in texts if type(t) is str}
