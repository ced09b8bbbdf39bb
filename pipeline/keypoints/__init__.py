"""Difference-of-Gaussian keypoints with a SIFT histogram in every band."""
