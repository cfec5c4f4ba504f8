"""One file or folder a check. `spike.judge.checks` lists them in the order in which they run."""
