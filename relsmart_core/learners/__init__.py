"""The built-in learners, one in each file, and the contract for a user's own."""
