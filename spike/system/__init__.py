"""The operating system: processes, files, clocks and sandboxes."""
