"""MSIFT on a dense multi-scale grid: the sampler of the `scene` preset."""
