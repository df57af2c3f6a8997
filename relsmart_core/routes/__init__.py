"""Routes: the ways to compute a learner's curve. `choose` picks one."""
