"""Hypothesis classes, and constructions: a class together with its marginal."""
