"""Reading what a review found with nearby inputs."""

import json


def shown_inputs(verdict):
    """Every neighbour in the bundle, as input -> (before, after)."""
    cases = json.loads((verdict["project"].folder / "evidence/nearby.json").read_text())["cases"]
    neighbours = [neighbour for case in cases for neighbour in case["neighbours"]]
    return {each["input"]: (each["before"]["text"], each["after"]["text"]) for each in neighbours}
