"""Run the trials that the planner asks for, in this process or on Ray."""
