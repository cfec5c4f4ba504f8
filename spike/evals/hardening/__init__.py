"""`spike suite harden`: adding counter-tests to the cases of a suite, aimed at the patches that shipped."""
