"""Classes, marginals, samplers, learners, certifiers, intervals and solvers. No I/O."""
