"""Train the heads that match descriptors to stored ones: NBNN, votes and geometry.

Unless a constant here names another source, it was chosen by trial on the buildings of
docs/places.md. So were those of the heads themselves. `benchmarks.papers` measures them.
"""
