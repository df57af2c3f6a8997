"""What users call. `relsmart` exports these functions."""
