"""Leaving in the recording of a test only those values that are inputs.

A *site* is an expression whose value a test may give to the code, and a trace has a `Given` for each such value. An
*arrival* is a moment at which a run comes to a changed line.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

from spike.languages.watching.records import Site
from spike.languages.watching.scripts.operands import Operands
from spike.model.traces import Given, Trace


def with_inputs_alone(traces: Sequence[Trace], sites: Mapping[str, Site], operands: Operands) -> list[Trace]:
    """Drop what the tests expect, what the code produced, and what they only use to look at a result."""
    handed_over = {given.site for trace in traces for given in _inputs_before_an_arrival(trace)}
    operands.settle([sites[site].node for site in handed_over])
    no_inputs = operands.expected_among(sites) | {key for key, site in sites.items() if site.is_produced}
    looking = {key for key, site in sites.items() if operands.only_looks(site.node)}
    return [_without(trace, no_inputs, looking) for trace in traces]


def _inputs_before_an_arrival(trace: Trace) -> list[Given]:
    latest = [trace.events[arrival.after - 1] for arrival in trace.arrivals if arrival.after]
    return [event for event in latest if isinstance(event, Given)]


def _without(trace: Trace, no_inputs: set[str], looking: set[str]) -> Trace:
    """Drop the values at `no_inputs`, and those at `looking` that come after the changed code has given its result."""
    arrivals = {arrival.after for arrival in trace.arrivals}
    first_arrival = min(arrivals, default=len(trace.events))
    is_kept = [True] * len(trace.events)
    leads_to_an_arrival = False  # before the next assertion
    for place in reversed(range(len(trace.events))):
        event = trace.events[place]
        leads_to_an_arrival = isinstance(event, Given) and (leads_to_an_arrival or place + 1 in arrivals)
        if isinstance(event, Given):
            only_looks = event.site in looking and place >= first_arrival and not leads_to_an_arrival
            is_kept[place] = not (event.site in no_inputs or only_looks)

    kept_before = list(accumulate(is_kept, initial=0))
    return replace(
        trace,
        events=[event for event, kept in zip(trace.events, is_kept, strict=True) if kept],
        arrivals=[replace(arrival, after=kept_before[arrival.after]) for arrival in trace.arrivals],
    )
