"""What Python and JavaScript share: a probe in the runner's process hears their assertions and replaces inputs."""
