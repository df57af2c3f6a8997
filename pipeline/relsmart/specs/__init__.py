"""What a user asks for, read and validated."""
