"""The data that the other folders hand to each other. Nothing here reads or writes a file."""
