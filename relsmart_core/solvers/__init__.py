"""Exact computations that learners and certifiers share: orientations, linear programs and dimensions."""
