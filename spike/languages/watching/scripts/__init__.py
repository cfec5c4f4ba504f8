"""What Python and JavaScript share: a probe in the runner's process hears their assertions and replaces inputs.

These two are called *scripts* here, as against compiled languages. A *probe* is code of spike's inside the runner.
"""
