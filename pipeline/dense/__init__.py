"""MSIFT on a dense multi-scale grid: the sampler of the `scene` preset.

Its floors and weights were chosen by trial on the sets of docs/figures.md. Stored models were
trained with them, so changing one needs a new model format.
"""
