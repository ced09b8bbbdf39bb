"""Write what training learned as ONNX graphs."""
