"""Another name for `spike.languages.watching.read_varied_tests`."""

from spike.languages.watching import read_varied_tests

Scripts = read_varied_tests
