"""What both sides of the pipe share. Start with `messages.py`."""
