"""Who takes part in an eval, and on which cases: the suite's agents, or the models that made some predictions.

A case is one task, and a trial is one attempt at it. A prediction is a patch for a case that a model wrote elsewhere.
"""

from collections.abc import Mapping
from dataclasses import replace

from spike.evals.suites.suite import Suite
from spike.evals.suites.swebench_files import Predictions
from spike.evals.trials.inputs import NO_AGENT, AgentInputs, agent_inputs
from spike.model.errors import BadData, Usage
from spike.model.frozen import frozen
from spike.model.text import counted, listing, suggestion


@frozen
class Participants:
    """The agents or models that take part."""

    inputs: Mapping[str, Mapping[str, AgentInputs]]  # by agent, and then by each case that it takes part in
    trials: int  # of each agent on each case
    notes: list[str]  # for the user, on what is left out

    def on_case(self, case_id: str) -> dict[str, AgentInputs]:
        """Give the inputs of each agent that takes part in this case."""
        return {name: by_case[case_id] for name, by_case in self.inputs.items() if case_id in by_case}


def choose_participants(suite: Suite, predictions: Predictions | None, wanted: list[str]) -> Participants:
    """Choose the agents with the `wanted` names, or all if none is named. With predictions, the agents are models."""
    names = list(predictions) if predictions else [agent.name for agent in suite.agents]
    if not names:
        raise BadData('The suite has no agents; add [agents.NAME] with command = ["my-agent", "{prompt}"].')
    for name in wanted:
        if name not in names:
            raise Usage(f"There is no agent {name!r}; {suggestion(name, names)}")
    chosen = wanted or names
    if predictions is None:
        return _agents(suite, chosen)
    return _models(suite, {model: patches for model, patches in predictions.items() if model in chosen})


def _agents(suite: Suite, names: list[str]) -> Participants:
    """Enter each of the named agents for every case."""
    case_ids = [case.id for case in suite.cases]
    inputs = {}
    for agent in suite.agents:
        if agent.name in names:
            inputs[agent.name] = dict.fromkeys(case_ids, agent_inputs(agent, suite.folder))
    return Participants(inputs, suite.trials, notes=[])


def _models(suite: Suite, predictions: Predictions) -> Participants:
    """Enter each model for one trial on each case for which it has a patch."""
    inputs = {}
    notes = []
    predicted_ids: set[str] = set()
    for model, patches in predictions.items():
        predicted_ids.update(patches)
        case_ids = [case.id for case in suite.cases if case.id in patches]
        inputs[model] = {case_id: replace(NO_AGENT, patch=patches[case_id]) for case_id in case_ids}
        missing = len(suite.cases) - len(case_ids)
        if missing:
            notes.append(f"{model} has no prediction for {counted(missing, 'case')}, which its rate leaves out.")
    if not any(inputs.values()):
        examples = listing(sorted(predicted_ids))
        raise BadData(f"No prediction is for a case that is to run; they are for {examples}. Import those rows first.")
    unknown_ids = sorted(predicted_ids - suite.all_ids)
    if unknown_ids:
        notes.append(f"The suite has no case for {listing(unknown_ids)}.")
    return Participants(inputs, trials=1, notes=notes)
