"""Heads: from described patches to class probabilities."""
