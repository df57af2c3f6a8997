"""The routes on a class defined by its allowed weights."""
