"""Where an audit looks for an unsound certificate."""
