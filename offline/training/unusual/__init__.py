"""Train the `unusual` preset from pictures of the usual view alone."""
