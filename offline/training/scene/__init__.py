"""Training for the `scene` and `fused` presets. Start reading at `recipe`.

Unless a constant here names another source, it was chosen by trial on the suite of
docs/figures.md. After changing one, run `benchmarks.suite` and `benchmarks.compare`.
"""
