"""How the tests of JavaScript and TypeScript are watched and varied. The probes are appended to the files.

To *watch* a test is to record what its assertions compare, and to *vary* it is to run it with other inputs. The
*probes* are the scripts in `../probes/` that do so inside the runner.
"""

import json
import re

from tree_sitter import Node

from spike.git.command import GitFailed
from spike.languages.javascript import LANGUAGE
from spike.languages.javascript.watching.arrivals import with_arrivals_marked
from spike.languages.javascript.watching.branches import JavaScriptBranches
from spike.languages.javascript.watching.examples import JavaScriptExampleWriter
from spike.languages.javascript.watching.inputs import JavaScriptOutline, JavaScriptSiteFinder
from spike.languages.javascript.watching.reader import JavaScriptReader
from spike.languages.javascript.watching.reporting import JavaScriptRewriter, with_opening, with_probes
from spike.languages.javascript.watching.values import JavaScriptNotation, stored_operand
from spike.languages.syntax.trees import field_text, parts
from spike.languages.watching.orders import Preparation, RunContext, VaryOrders, WatchOrders
from spike.languages.watching.scripts.varied_scripts import VariedScripts
from spike.languages.watching.scripts.watching import ScriptWatching

_READER = JavaScriptReader()
_REWRITER = JavaScriptRewriter(_READER)

_WATCHING_PROBES = ("spike_values.js", "spike_assertions.js", "spike_watch.js")
_VARYING_PROBES = (
    "spike_values.js",
    "spike_assertions.js",
    "spike_steady.js",
    "spike_arrivals.js",
    "spike_variant.js",
    "spike_nearby.js",
)
# Before the file loads the project. If that is too early for the probes, the first test does it.
_STOP_THE_CLOCK = "try { _spike_world_(); } catch {}"
_OPEN_THE_FILE = "try { _spike_open_(); } catch {}"  # which fails where there is no `fs`, as in a browser
_RUNNERS_VARIABLES = (
    *("NODE_TEST_CONTEXT", "JEST_WORKER_ID"),
    *("VITEST", "VITEST_WORKER_ID", "VITEST_POOL_ID", "VITEST_MODE"),
)
_PLACEHOLDER = re.compile(r"%[a-z#$]|\$\{[^}]*\}|\$[\w.]+")  # in a title: `%i`, `${n}` or `$row.name`
_PLAIN_DECLARATION = re.compile(  # `describe` or `it.skip`, but not `it.each(rows)`
    r"[xf]?(?:describe|suite|test|it|t\.test)(?:\.(?:only|skip|todo|concurrent|sequential))*"
)
# How the types of loops, conditions, functions and variables begin.
_COMPUTING_TYPES = ("for_", "if_", "while_", "switch_", "try_", "ternary", "binary", "function_decl", "variable_decl")


class VariedJavaScriptTests(VariedScripts):
    """Tests that the probe declares once for each variant."""

    reader_class = JavaScriptReader
    site_finder_class = JavaScriptSiteFinder
    rewriter = _REWRITER
    example_writer = JavaScriptExampleWriter

    def prepare(self, context: RunContext, orders: VaryOrders) -> Preparation:
        orders_file = context.folder / "nearby.json"
        orders_file.write_text(json.dumps(self.probe_orders(context, orders)))
        files = {
            path: with_probes(path, source, _VARYING_PROBES, orders_file, _STOP_THE_CLOCK)
            for path, source in self.rewritten.items()
        }
        for path, statements in self.changed_statements(context, orders).items():
            files[path] = with_arrivals_marked(context.read(path), statements)
        return Preparation(files=files)


class JavaScriptWatching(ScriptWatching):
    """Hears assertions and varies inputs."""

    suffixes = LANGUAGE.suffixes
    row_types = ("identifier", "subscript_expression")
    matcher_methods = ("asymmetricMatch",)  # in jest and vitest
    notation = JavaScriptNotation()
    branches = JavaScriptBranches
    reader = _READER
    rewriter = _REWRITER
    outline_class = JavaScriptOutline
    varied_class = VariedJavaScriptTests

    def name_pattern(self, name: str) -> str:
        """Allow for a title that is a template, which a table fills in."""
        return ".*".join(map(re.escape, _PLACEHOLDER.split(name)))

    def has_computed_title(self, test: Node) -> bool:
        title = parts(test.child_by_field_name("arguments"))[0]
        return "string" not in title.type

    def computes_tests(self, node: Node) -> bool:
        if node.type == "call_expression":
            return not _PLAIN_DECLARATION.fullmatch(field_text(node, "function"))
        return node.type.startswith(_COMPUTING_TYPES)

    def prepare_watching(self, context: RunContext, orders: WatchOrders) -> Preparation:
        watched = self.watched_files(context, orders)
        files = {
            path: with_probes(path, source, _WATCHING_PROBES, orders.events, _OPEN_THE_FILE)
            for path, source in watched.items()
        }
        changed_files = list(filter(self.owns, orders.added_lines))
        if orders.hide and changed_files:
            hiding = _code_to_hide_the_runner(context)
            for path in changed_files:
                files[path] = with_opening(path, files.get(path) or context.read(path), hiding)
        return Preparation(files=files)

    def stored_operand(self, encoded: str) -> str:
        return stored_operand(encoded)


def _code_to_hide_the_runner(context: RunContext) -> str:
    """Write code that deletes the environment variables which give the runner away.

    They are then gone for the whole process, so any that the code read before the change is left alone.
    """
    names = [name for name in _RUNNERS_VARIABLES if not _is_read_by_the_base(context, name)]
    return f"for (const name of {json.dumps(names)}) delete globalThis.process?.env?.[name];"


def _is_read_by_the_base(context: RunContext, variable: str) -> bool:
    pattern = rf"env\W+{re.escape(variable)}\b"
    try:
        return bool(context.store.git("grep", "-lE", pattern, context.task.base, "--", "*js", "*ts", "*sx"))
    except GitFailed:  # as when nothing matches
        return False


WATCHING = JavaScriptWatching()
