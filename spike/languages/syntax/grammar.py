"""What a language tells spike about its tree-sitter grammar."""

from collections.abc import Callable

from spike.model.frozen import frozen

NodeTypes = tuple[str, ...]


@frozen
class Grammar:
    """A language's parser, and the types that it gives to the nodes which every reader needs."""

    # Takes a file's suffix and returns the grammar of a tree-sitter package. Without it, no file can be parsed.
    load: Callable[[str], object] | None = None
    # Finds the bytes, as (start, end), of syntax that the language has and the grammar lacks. The parser skips them.
    unknown_spans: Callable[[bytes], list[tuple[int, int]]] | None = None
    reads_unknown_languages: bool = False  # it is the best guess for a file in a language that spike does not know

    bodies: NodeTypes = ()  # hold a list of statements: a file, a block, the body of a class
    functions: NodeTypes = ()  # with or without a name
    named_functions: NodeTypes = ()
    classes: NodeTypes = ()
    types: NodeTypes = ()  # annotations, and the keyword that declares a type

    constants: NodeTypes = ()  # true, false and null
    numbers: NodeTypes = ()
    number_suffix: str = ""  # a pattern for what may follow the digits, such as the `n` of `1n`
    signed: NodeTypes = ()  # an operand with a sign before it, such as `-1`
    strings: NodeTypes = ()
    containers: NodeTypes = ()  # the literals of lists and tables
    pairs: NodeTypes = ()  # a key with its value
    bare_keys: NodeTypes = ()  # a name that stands for a string when it is the key of a pair
    value_wrappers: NodeTypes = ()  # add nothing to the one value within them


GRAMMAR = Grammar()  # for a language without a `grammar.py`
