"""The live loop: captured pairs in, confirmed states out."""
