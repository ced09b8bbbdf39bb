"""Rerun the experiments of both papers on any dataset."""
