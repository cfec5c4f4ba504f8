"""Issue trackers: one file an adapter, behind `base.Tracker`."""
