"""Scene recognition from colour plus near-infrared."""
