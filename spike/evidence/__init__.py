"""The evidence of a verdict: the bundle that stores it, its reports, and its replay."""
