"""`spike.api.reward`: 1 or 0 for each of many patches that a policy in training writes for one base."""
