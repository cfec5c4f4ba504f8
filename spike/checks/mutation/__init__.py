"""How much the tests prove: they are run on small wrong versions of the change."""
