"""Train the heads that match descriptors to stored ones: NBNN, votes and geometry."""
