"""Sizes, times, paths and numbers, as users write and read them."""
