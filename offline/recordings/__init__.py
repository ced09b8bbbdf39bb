"""Videos and pictures without labels, in the order of their true times. They are only read."""
