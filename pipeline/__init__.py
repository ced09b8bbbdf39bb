"""Recognition, from arrays to an answer. Start reading at `model`."""
