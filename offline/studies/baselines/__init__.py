"""The whole-image descriptors that the MSIFT paper compares with."""
