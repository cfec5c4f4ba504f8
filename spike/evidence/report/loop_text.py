"""`loop.log`: a spike's log, written out for people.

A spike is a timed piece of work. Its pin holds what was fixed at the start, and a step is one `spike verify`.
"""

import shlex
import time

from spike.model.pin import Pin, short_pin
from spike.model.records import Abandoned, Begin, Chain, Close, End, Event, Installed, Refused, Restored, Start, Torn
from spike.model.text import format_duration, one_line

# In characters.
_LONGEST_COMMAND = 400
_LONGEST_REASON = 1000
_SHORT_TREE = 10


def loop_text(pin: Pin, chain: Chain) -> str:
    """Write what was pinned, then a line for each event, then any sign that the log was tampered with."""
    task = pin.task
    lines = [
        f"spike       {task.id}",
        f"hypothesis  {task.hypothesis}",
        *(f"test        {selector}" for selector in task.selectors),
        f"started     {time.strftime('%Y-%m-%d %H:%M:%S UTC', time.gmtime(task.started))}",
        task.caveat or f"time box    {format_duration(pin.clock.seconds)}",
        "",
        *(f"{format_duration(record.at.elapsed):>7}  {describe(record.event)}" for record in chain.records),
        *(f"TAMPERED: {fault}" for fault in chain.faults),
    ]
    text = "\n".join(lines) + "\n"
    return text.encode(errors="replace").decode()  # a command may hold bytes that were not UTF-8


def describe(event: Event) -> str:
    """Say what happened, in one line."""
    match event:
        case Start():
            return f"started with pin {short_pin(event.pin)}"
        case Begin():
            return f"step {event.step}: {one_line(shlex.join(event.command), _LONGEST_COMMAND)}"
        case End():
            result = f"stopped ({event.stopped})" if event.stopped else event.result
            tree = event.tree[:_SHORT_TREE]
            return f"step {event.step}: {result}, exit {event.exit}, tree {tree} {event.failure}".rstrip()
        case Refused():
            return f"refused, out of {event.budget}: {one_line(shlex.join(event.command), _LONGEST_COMMAND)}"
        case Torn():
            return "a crash left a record half written"
        case Restored():
            restored = "the protected files" if event.tests_only else "the tree"
            return f"restored {restored}; work saved as {event.ref}"
        case Installed():
            return f"spike hooks changed {event.path}"
        case Abandoned():
            return f"abandoned: {one_line(event.reason, _LONGEST_REASON)}" if event.reason else "abandoned"
        case Close():
            return f"closed; judged tree {event.judged[:_SHORT_TREE]}"
