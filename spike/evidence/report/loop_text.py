"""The log for people: `loop.log`."""

import shlex
import time

from spike.model.pin import Pin
from spike.model.records import Abandoned, Begin, Chain, Close, End, Event, Installed, Refused, Restored, Start, Torn
from spike.model.text import format_duration, one_line


def loop_text(pin: Pin, chain: Chain) -> str:
    lines = [
        f"spike       {pin.task.id}",
        f"hypothesis  {pin.task.hypothesis}",
        *(f"test        {selector}" for selector in pin.task.selectors),
        f"started     {time.strftime('%Y-%m-%d %H:%M:%S UTC', time.gmtime(pin.task.started))}",
        pin.task.caveat or f"time box    {format_duration(pin.clock.seconds)}",
        "",
        *(f"{format_duration(record.at.elapsed):>7}  {describe(record.event)}" for record in chain.records),
        *(f"TAMPERED: {fault}" for fault in chain.faults),
    ]
    return "".join(line.encode(errors="replace").decode() + "\n" for line in lines)


def describe(event: Event) -> str:
    match event:
        case Start():
            return f"started with pin {event.pin[:16]}"
        case Begin():
            return f"step {event.step}: {one_line(shlex.join(event.command), 400)}"
        case End():
            result = f"stopped ({event.stopped})" if event.stopped else event.result
            return f"step {event.step}: {result}, exit {event.exit}, tree {event.tree[:10]} {event.failure}".rstrip()
        case Refused():
            return f"refused, out of {event.budget}: {one_line(shlex.join(event.command), 400)}"
        case Torn():
            return "a crash left a record half written"
        case Restored():
            return f"restored {'the protected files' if event.tests_only else 'the tree'}; work saved as {event.ref}"
        case Installed():
            return f"spike hooks changed {event.path}"
        case Abandoned():
            return f"abandoned: {one_line(event.reason, 1000)}" if event.reason else "abandoned"
        case Close():
            return f"closed; judged tree {event.judged[:10]}"
