"""Evals: several agents on many cases, with a spike for each trial.

A case is one task for an agent: a repository, and failing tests to make pass. A suite is a TOML file of cases and
agents. A trial is one attempt by one agent at one case. A prediction is a patch that a model wrote elsewhere, which is
judged in place of an agent's work.
"""
