"""Who reads a Python annotation at run time: a decorator, a base class, a library that is handed it, or the project."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from spike.languages.python.parsing import code_parts, decorators_of, is_keyword_argument, undecorated
from spike.languages.python.visibility import libraries
from spike.languages.python.visibility.annotations import Slot, definitions_around, is_a_record
from spike.languages.python.visibility.module import Mention, Module
from spike.languages.python.visibility.program import Defined, Program
from spike.languages.syntax.trees import ancestors, code, field_text, line_of, text, walk
from spike.model.text import one_line

# Each way of asking for annotations, with what the program must also mention for it to get at them.
_ASKING = {
    "get_type_hints": "",
    "get_annotations": "",
    "__annotations__": "",
    "signature": r"\.(?:return_)?annotation\b",
    "getfullargspec": r"\.annotations\b",
    "fields": r"""\.type\b|["']type["']""",
    "fields_dict": r"\.type\b",
    "__dataclass_fields__": r"\.type\b",
    "__attrs_attrs__": r"\.type\b",
    "__orig_bases__": "",
    "__required_keys__": "",
    "__optional_keys__": "",
    "dataclass": r"dataclass\(\s*\w+\s*[,)]",  # a decorator of the project's own that makes dataclasses
}
_OF_ANYTHING = ("get_type_hints", "get_annotations", "__annotations__")
_OF_FUNCTIONS = ("signature", "getfullargspec")  # all the others ask only about classes
_CHECKS_EVERYTHING = re.compile(r"\bbeartype_(?:this_package|packages?|all)\(|\binstall_import_hook\(")


class Reader(NamedTuple):
    """Something that reads annotations."""

    clause: str  # such as "`pydantic.BaseModel` may read"
    sees_spelling: bool = False  # it gets them as they are written, so that a quoted type is a string to it
    sees_results: bool = True  # otherwise only the types of parameters


class _Question(NamedTuple):
    """A place at which the program asks for annotations."""

    module: Module
    line: int
    word: str
    subject: Defined | None  # whose annotations; None if they may be anyone's

    def reader(self) -> Reader:
        return Reader(f"{self.module.path}:{self.line} may read", sees_spelling=self.word != "get_type_hints")


class Readers:
    """Finds the readers in one tree."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._found: dict[tuple[str, Node | str], Reader | None] = {}

    def of_slot(self, slot: Slot, owner: Node | None, module: Module) -> Reader | None:
        """Find who reads one annotation of a function or class, or of the module if there is no `owner`."""
        if owner is None:
            asking = [question for question in self._questions if question.module is module and not question.subject]
            return asking[0].reader() if asking else None
        reader = self.of_definition(owner, module)
        return None if reader and slot.name == "return" and not reader.sees_results else reader

    def of_definition(self, definition: Node, module: Module) -> Reader | None:
        """Find who reads the annotations of a function, or those of a class's fields."""
        key = (module.path, definition)
        if key not in self._found:
            self._found[key] = None  # for a definition that leads back to itself
            self._found[key] = next(self._of_definition(definition, module), None)
        return self._found[key]

    def of_name(self, name: str, module: Module) -> Reader | None:
        """Find a reader that is handed what a module defines under this name, directly or within another type."""
        key = (module.path, name)
        if key not in self._found:
            self._found[key] = None
            readers = (self._of_mention(mention, user) for user, mention in self.mentions(name, module))
            self._found[key] = next(filter(None, readers), None)
        return self._found[key]

    def mentions(self, name: str, home: Module) -> Iterator[tuple[Module, Mention]]:
        """Find where the program mentions a name of `home`. The node of each mention is the whole dotted name."""
        for module in self._program.mentioning(name):
            spellings = {entry.name for entry, _ in module.imports if entry.imported == name}
            if module is home or module.has_a_wildcard:
                spellings.add(name)
            for spelling in sorted(spellings):
                yield from ((module, use) for use in module.names.uses[spelling])
            if f".{name}" in self._program.texts[module.path]:
                imported = {entry.name for entry, _ in module.imports if self._program.file_of(entry, module.path)}
                yield from ((module, use) for use in _as_an_attribute(name, module, imported))

    def _of_definition(self, definition: Node, module: Module) -> Iterator[Reader]:
        for path in self._checking_everything:
            yield Reader(f"a type checker that {path} installs may read")
        name = field_text(definition, "name")
        is_a_class = definition.type == "class_definition"
        for question in self._questions:
            if question.subject:
                if question.subject.node == definition and question.subject.module is module:
                    yield question.reader()
            elif is_a_record(definition) or (is_a_class and question.word in _OF_ANYTHING):
                yield question.reader()  # an instance is enough to lead there, and may get anywhere
            elif question.module is module and self._may_concern(question, definition):
                yield question.reader()
        if is_a_record(definition):
            yield from self._serialisers
        yield from self._through_makers(definition, module, for_methods=False)

        outer = definitions_around(definition)[-1:]
        is_a_method = not is_a_class and outer and outer[0].type == "class_definition"
        if is_a_method:
            yield from self._through_makers(outer[0], module, for_methods=True)
        if not is_a_method:
            reader = self.of_name(name, module)
        elif name in ("__init__", "__new__", "__call__"):
            reader = self.of_name(field_text(outer[0], "name"), module)
        else:
            reader = self._of_a_method(name, field_text(outer[0], "name"), module)
        if reader:
            yield reader

    def _of_a_method(self, name: str, its_class: str, home: Module) -> Reader | None:
        """Find a reader that is handed a method, by a module that names its class."""
        is_not_called = re.compile(rf"\.{re.escape(name)}\b(?!\()")
        for path in self._program.tree.mentioning(its_class, like=home.path):
            module = self._program.module(path) if is_not_called.search(self._program.texts[path]) else None
            if module is None:
                continue
            for mention in _as_an_attribute(name, module, module.names.uses):
                if reader := self._of_mention(mention, module):
                    return reader
        return None

    def _may_concern(self, question: _Question, definition: Node) -> bool:
        return definition.type == "class_definition" or question.word in _OF_ANYTHING + _OF_FUNCTIONS

    def _through_makers(self, definition: Node, module: Module, for_methods: bool, depth: int = 8) -> Iterator[Reader]:
        """Find the readers among a definition's decorators, its bases and its metaclass."""
        bases = code_parts(definition.child_by_field_name("superclasses"))
        bases = [base for base in bases if not is_keyword_argument(base) or field_text(base, "name") == "metaclass"]
        for maker in [*decorators_of(definition), *bases]:
            is_a_base = maker in bases
            origin = self._program.origin(code_parts(maker)[-1] if is_keyword_argument(maker) else maker, module)
            if isinstance(origin, str):
                names_its_type = origin.startswith("functools.") and maker.type == "call"  # `@area.register(Square)`
                is_spared = for_methods and libraries.reads_only_fields(origin)
                if not (libraries.ignores_types(origin) or names_its_type or is_spared):
                    yield _library_reader(origin)
            elif origin is None:
                yield Reader(f"`{one_line(text(maker), 40)}` may read")
            else:
                for question in self._open_questions:
                    is_its_own = question.module is origin.module or not is_a_base
                    if is_its_own and not for_methods and self._may_concern(question, definition):
                        yield question.reader()
                if origin.node.type == "class_definition" and depth:
                    yield from self._through_makers(origin.node, origin.module, for_methods, depth - 1)
                elif library := self._library_used_by(origin):
                    yield Reader(f"`{library}` may read")

    def _of_mention(self, mention: Mention, module: Module) -> Reader | None:
        """Find a reader that gets hold of a function or a type at this place."""
        node, place = mention
        if place.within in module.declarations and place.within:
            declaration = undecorated(place.within)
            if declaration.type == "class_definition":
                return self.of_definition(declaration, module)
            return self.of_name(module.declarations[place.within], module)
        if place.within:
            owners = definitions_around(place.within)
            is_read = any(place.within == annotation.node for annotation in module.names.annotations)
            return self.of_definition(owners[-1], module) if owners and is_read else None
        holder = node.parent
        if not place.is_evaluated or holder is None or holder.type in ("call", "attribute", "decorator"):
            return None
        arguments = next((outer for outer in ancestors(node) if outer.type in ("argument_list", "block")), None)
        receiver = arguments.parent if arguments and arguments.type == "argument_list" else None
        if receiver and receiver.type == "class_definition":
            return self.of_definition(receiver, module)
        return self._of_a_value(receiver, module)

    def _of_a_value(self, call: Node | None, module: Module) -> Reader | None:
        """Find who may read a function or class that is passed to this call, or else is stored or returned."""
        origin = self._program.origin(call, module) if call else None
        if isinstance(origin, str):
            if not libraries.ignores_types(origin):
                return _library_reader(origin)
            if origin in ("builtins.isinstance", "builtins.issubclass", "builtins.super") or origin.endswith(
                tuple(_ASKING)
            ):
                return None
        if self._open_questions:
            return self._open_questions[0].reader()
        if isinstance(origin, Defined) and (library := self._library_used_by(origin)):
            return Reader(f"`{library}` may read")
        if origin is None:
            used = [entry.dotted for entry, _ in module.imports if libraries.reads_types(entry.dotted)]
            return Reader(f"`{used[0].partition('.')[0]}` may read") if used and call else None
        return None

    def _library_used_by(self, defined: Defined) -> str | None:
        """Name a library that reads annotations, and that a function of the project's calls."""
        for node in walk(defined.node):
            if node.type in ("call", "decorator"):
                origin = self._program.origin(code_parts(node)[0], defined.module)
                if isinstance(origin, str) and libraries.reads_types(origin):
                    return origin
        return None

    @cached_property
    def _checking_everything(self) -> list[str]:
        return [path for path, source in self._program.texts.items() if _CHECKS_EVERYTHING.search(source)]

    @cached_property
    def _serialisers(self) -> list[Reader]:
        readers = []
        for path, source in self._program.texts.items():
            module = self._program.module(path) if libraries.may_serialise(source) else None
            for entry, _ in module.imports if module else ():
                if libraries.serialises(entry.dotted):
                    readers.append(Reader(f"`{entry.dotted.partition('.')[0]}` may read"))
        return readers

    @cached_property
    def _open_questions(self) -> list[_Question]:
        return [question for question in self._questions if question.subject is None]

    @cached_property
    def _questions(self) -> list[_Question]:
        questions: list[_Question] = []
        texts = self._program.texts
        for word, needed in _ASKING.items():
            if any(re.search(needed, source) for source in texts.values()):
                for module in self._program.mentioning(word):
                    questions += self._questions_in(module, word)
        return questions

    def _is_a_librarys(self, function: Node, module: Module) -> bool:
        origin = self._program.origin(function, module)
        return isinstance(origin, str) or (origin is None and module.has_a_wildcard)

    def _questions_in(self, module: Module, word: str) -> Iterator[_Question]:
        for node in _spellings_of(word, module):
            holder = node.parent
            if word.startswith("__"):
                subject = node.child_by_field_name("object")
            elif holder and holder.type == "call" and self._is_a_librarys(node, module):
                subject = next(iter(code_parts(holder.child_by_field_name("arguments"))), None)
                if subject is None or is_keyword_argument(subject):
                    continue
            else:
                continue
            is_named = subject is not None and re.fullmatch(r"[\w.]+", code(subject))
            origin = self._program.origin(subject, module) if subject and is_named else None
            is_whole = isinstance(origin, Defined) and code(subject).endswith(field_text(origin.node, "name") or "?")
            yield _Question(module, line_of(node), word, origin if isinstance(origin, Defined) and is_whole else None)


def _spellings_of(word: str, module: Module) -> Iterator[Node]:
    """Find a word as a name, as an attribute or as a string, and under any name by which it is imported."""
    for name in sorted({word, *(entry.name for entry, _ in module.imports if entry.imported == word)}):
        yield from (use.node for use in module.uses_at_run_time(name))
    for node in walk(module.root):
        is_an_attribute = node.type == "attribute" and field_text(node, "attribute") == word
        if is_an_attribute or (node.type == "string" and text(node)[1:-1] == word):
            yield node


def _library_reader(dotted: str) -> Reader:
    return Reader(f"`{dotted}` may read", sees_results=not libraries.only_dispatches(dotted))


def _as_an_attribute(name: str, module: Module, heads: Iterable[str]) -> Iterator[Mention]:
    """Find a name as an attribute of one of the `heads`, as `Order` is in `shop.models.Order`."""
    for head in sorted(heads):
        for node, place in module.names.uses[head]:
            while node.parent and node.parent.type == "attribute":
                node = node.parent
                if field_text(node, "attribute") == name:
                    yield Mention(node, place)
