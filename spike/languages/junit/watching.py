"""The tests of an unknown language cannot be watched, nor given other inputs."""

from spike.languages.watching.base import Watching

WATCHING = Watching()
