"""The routes on any construction, part by part and level by level."""
