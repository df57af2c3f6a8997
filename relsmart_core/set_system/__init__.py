"""The random set system of Theorem 4.1, and its tagged form (Theorem 5.2)."""
