"""What an agent did: the one that worked under `spike run`, as `agent.json` stores it, or a challenger."""

from collections.abc import Iterable
from dataclasses import field
from typing import Literal

from spike.model.frozen import frozen
from spike.model.serialization import FLAT

_COST_DECIMALS = 6


@frozen
class AgentUsage:
    """What the agent says that its work took. `input_tokens` includes cached ones."""

    turns: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    stop_reason: str | None = None
    permission_denials: list[str] = field(default_factory=list)


@frozen
class AgentRecord:
    """How the agent was started and how it ended, partly in its own words. No rule reads it."""

    command: list[str]
    exit: int
    seconds: float
    stopped: Literal["deadline", "interrupt"] | None = None  # why spike ended it, if it did
    account: AgentUsage = field(default_factory=AgentUsage, metadata=FLAT)


def total_cost(costs: Iterable[float | None]) -> float | None:
    """Add up the costs that were reported. Returns None if none was."""
    reported = [cost for cost in costs if cost is not None]
    return round(sum(reported), _COST_DECIMALS) if reported else None
