"""Datasets, training, evaluation and reports."""
