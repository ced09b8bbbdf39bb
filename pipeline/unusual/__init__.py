"""The `unusual` preset: remember how a view usually looks, and find what is not among that.

`looks` describes a view, `memory` holds the usual ones and measures a new one against them,
`teaching` gives a model another memory, and `learning` chooses what it may learn by itself.
"""
