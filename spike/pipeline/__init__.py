"""prepare, examine and replay: what every verdict goes through."""
