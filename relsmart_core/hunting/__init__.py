"""Many small classes at once: list them up to symmetry, measure them exactly, and step from one to the next.

A *labeling* of n points is a number below 2^n, whose bit i is the label of point i. A batch of classes is a boolean
array `members` with a row for each class and a column for each labeling. On up to 5 points a class also fits in one
integer, its *mask*, whose bit v says whether the labeling v is a member.
"""
