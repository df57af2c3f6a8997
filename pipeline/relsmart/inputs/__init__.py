"""Read classes and marginals from CSV, TSV, Parquet and .npy files, as people save them."""

from relsmart.inputs.hypotheses import as_hypotheses, read_hypotheses
from relsmart.inputs.weights import read_weights
from relsmart.values.sources import Source

__all__ = ["Source", "as_hypotheses", "read_hypotheses", "read_weights"]
