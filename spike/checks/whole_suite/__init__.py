"""Whether the suite fails outside any test, when it is run whole, as the user runs it."""
