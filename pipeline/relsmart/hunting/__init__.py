"""A hunt for extremal classes: what is asked, how it is cut into blocks, and what its folder holds."""
