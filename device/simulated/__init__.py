"""A rig that stands in below the adapters, so that the code which runs on a Pi runs here too."""
