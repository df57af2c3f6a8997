"""Classes that allow every labeling whose number of ones lies in a given set."""
