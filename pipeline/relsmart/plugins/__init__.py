"""Users' own code: load it, notice when it changes, and send it to workers."""
