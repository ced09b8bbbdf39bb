"""Arrays in, prediction out."""
