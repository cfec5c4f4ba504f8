"""Which of the added lines the tests run."""
