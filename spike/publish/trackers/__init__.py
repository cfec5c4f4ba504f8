"""The issue trackers to which spike can post. Each has a file of its own, with a subclass of `base.Tracker`."""
