"""Numba kernels on bit-packed classes. Import them where they run, so that planning never loads Numba."""
