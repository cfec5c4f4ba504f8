"""Many spikes: the suite file, each trial's inputs, and the statistics."""
