"""The live loop: captured pairs in, steady states out."""
