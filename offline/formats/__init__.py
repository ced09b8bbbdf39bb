"""A decoder for each kind of image file. `offline.images` chooses among them."""
