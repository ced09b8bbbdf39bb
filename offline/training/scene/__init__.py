"""Training for the Fisher-vector heads: the `scene` and `fused` presets."""
