"""From tallies to the result tables. Nothing here knows how the trials were chosen."""
