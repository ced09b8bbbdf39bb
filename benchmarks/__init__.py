"""Measurements, run from the checkout as `python -m benchmarks.NAME`."""

import nirscene  # noqa: F401 (it turns off telemetry before a rival imports onnxruntime)
