"""Samples as points, as profiles, and as limit laws of profiles."""
