"""The paper's statements, each turned into an inequality that can be computed."""
