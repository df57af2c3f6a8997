"""From a spec to its curves, and from the tallies so far to the trials to run next."""
