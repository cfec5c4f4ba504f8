"""Whether the program can see an edit of a Python module's annotations and of the types that it declares."""

from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from spike.languages.python.parsing import all_statements, code_parts, positional_arguments, undecorated
from spike.languages.python.visibility.annotations import (
    Annotation,
    Slot,
    annotations_in,
    definitions_around,
    dotted_name,
    fields_of,
    is_a_record,
    meaning_of_type,
)
from spike.languages.python.visibility.module import Module
from spike.languages.python.visibility.program import Program
from spike.languages.python.visibility.readers import Readers
from spike.languages.python.visibility.run_time import AtRunTime
from spike.languages.syntax.trees import code, line_of, text, walk


def reasons_in_the_file(old: Module, new: Module) -> Iterator[str]:
    """Find the edits of types that matter whoever reads them."""
    old_classes = _classes(old)
    for name, definition in _classes(new).items():
        before = old_classes.get(name)
        if before and is_a_record(definition) and fields_of(before) != fields_of(definition):
            yield f"it changes which fields `{name}` has, or their order"
        if before and _is_generic(before) and not _is_generic(definition):
            yield f"`{name}` no longer takes type arguments"

    known = {written for written, _ in _doubtful_expressions(old)}
    for written, reason in _doubtful_expressions(new):
        if written not in known:
            yield reason

    for name in _changed_declarations(old, new):
        for use in new.uses_at_run_time(name)[:1]:
            yield f"it changes the type `{name}`, which line {line_of(use.node)} uses at run time"


def reasons_in_the_project(old: Module, new: Module, program: Program) -> Iterator[str]:
    """Find the edits of types that something reads at run time."""
    readers = Readers(program)
    old_annotations = annotations_in(old)
    new_annotations = annotations_in(new)
    definitions = _definitions(new)
    for slot in sorted(old_annotations.keys() | new_annotations.keys()):
        before = old_annotations.get(slot, [])
        after = new_annotations.get(slot, [])
        means_the_same = [each.meaning for each in before] == [each.meaning for each in after]
        is_spelt_the_same = _spellings(before, old) == _spellings(after, new)
        missing = sorted(_unbound_names(after, new) - _unbound_names(before, old))
        if means_the_same and is_spelt_the_same and not missing:
            continue
        for owner in definitions.get(slot.owner, []) if slot.owner else [None]:
            reader = readers.of_slot(slot, owner, new)
            if reader and missing:
                yield f"{_shown(slot)} names `{missing[0]}`, which is not defined at run time, and {reader.clause} it"
            elif reader and (reader.sees_spelling or not means_the_same):
                yield f"it changes {_shown(slot)}, which {reader.clause} at run time"

    old_classes = _classes(old)
    for name, definition in _classes(new).items():
        is_reordered = name in old_classes and fields_of(old_classes[name]) != fields_of(definition)
        if is_reordered and (reader := readers.of_definition(definition, new)):
            yield f"it changes the order of the fields of `{name}`, which {reader.clause} at run time"

    for name in _changed_declarations(old, new):
        if reader := readers.of_name(name, new):
            yield f"it changes the type `{name}`, which {reader.clause} at run time"
        for user, use in readers.mentions(name, new) if name in old.declarations.values() else ():
            if use.place.is_evaluated and use.place.within is None:
                yield f"it changes the type `{name}`, which {user.path}:{line_of(use.node)} uses at run time"


def _definitions(module: Module) -> dict[str, list[Node]]:
    found = defaultdict(list)
    for statement in all_statements(module.root):
        if statement.type in ("function_definition", "class_definition"):
            found[dotted_name([*definitions_around(statement), statement])].append(statement)
    return found


def _classes(module: Module) -> dict[str, Node]:
    return {name: nodes[0] for name, nodes in _definitions(module).items() if nodes[0].type == "class_definition"}


def _is_generic(definition: Node) -> bool:
    bases = [code_parts(base)[0] for base in positional_arguments(definition) if base.type == "subscript"]
    return bool(bases or definition.child_by_field_name("type_parameters"))


def _changed_declarations(old: Module, new: Module) -> list[str]:
    before = _declared(old)
    after = _declared(new)
    return sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))


def _declared(module: Module) -> dict[str, list[str]]:
    """Write out what each declared name stands for. The annotations within a class are compared with all others."""
    found = defaultdict(list)
    for statement, name in module.declarations.items():
        if undecorated(statement).type == "class_definition":
            found[name].append(AtRunTime(module).of_an_interface(statement))
        else:
            holder = statement if statement.type == "type_alias_statement" else code_parts(statement)[0]
            found[name].append(meaning_of_type(code_parts(holder)[-1], module))
    return found


def _doubtful_expressions(module: Module) -> Iterator[tuple[str, str]]:
    """Find what may act or raise in the annotations, each as it is written and with the reason."""
    for annotation, _ in module.names.annotations:
        for node in walk(annotation):
            if node.type == "call":
                yield (
                    code(node).replace("'", '"'),
                    f"the annotation at line {line_of(node)} holds a call, which is code",
                )
            is_a_union = node.type in ("binary_operator", "union_type") and not module.postpones_annotations
            sides = [text(side) for side in code_parts(node)] if is_a_union else []
            if any(side.startswith(('"', "'")) for side in sides) and not any("[" in side for side in sides):
                yield code(node), f"the annotation at line {line_of(node)} joins a string with `|`, which raises"


def _spellings(annotations: list[Annotation], module: Module) -> list[tuple[str, bool]]:
    return [(code(each.node).replace("'", '"'), module.postpones_annotations) for each in annotations]


def _unbound_names(annotations: list[Annotation], module: Module) -> set[str]:
    nodes = {annotation.node for annotation in annotations}
    return {name for name, use in module.unbound if use.place.within in nodes}


def _shown(slot: Slot) -> str:
    if slot.name == "return":
        return f"the return type of `{slot.owner}`"
    if slot.name == "bases":
        return f"the type arguments of the bases of `{slot.owner}`"
    return f"the type of `{slot.name}` in `{slot.owner}`" if slot.owner else f"the type of `{slot.name}`"
