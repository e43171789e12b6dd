class Stack:
    """Last in, first out."""

    def __init__(self):
        self.items = []

    def push(self, item):
        self.items.append(item)

    def pop(self):
        return self.items.pop()


def ask():
    """Ask for two numbers, and return their sum."""
    return int(input("First: ")) + int(input("Second: "))


def count_words(path):
    """Return the number of words in the file."""
    with open(path) as file:
        return len(file.read().split())


def save(path, text):
    """Write the text to the file."""
    with open(path, "w") as file:
        file.write(text)
