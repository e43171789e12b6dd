class Stack:
    """Last in, first out."""

    def __init__(self):
        raise NotImplementedError

    def push(self, item):
        raise NotImplementedError

    def pop(self):
        raise NotImplementedError


def ask():
    """Ask for two numbers, and return their sum."""
    raise NotImplementedError


def count_words(path):
    """Return the number of words in the file."""
    raise NotImplementedError


def save(path, text):
    """Write the text to the file."""
    raise NotImplementedError
