import os
import tempfile
import unittest
from unittest.mock import patch

from gradescope_utils.autograder_utils.decorators import number, visibility, weight
from stack import Stack, ask, count_words, save


class TestStack(unittest.TestCase):
    def setUp(self):
        self.stack = Stack()

    @weight(1)
    @number("1")
    def test_order(self):
        """The last item in is the first out."""
        self.stack.push(1)
        self.stack.push(2)
        self.assertEqual(self.stack.pop(), 2)

    @weight(2)
    def test_empty(self):
        with self.assertRaises(IndexError):
            self.stack.pop()

    @weight(4)
    def test_items_changed_in_place(self):
        self.stack.items.append(7)
        self.assertEqual(self.stack.pop(), 7)

    @weight(8)
    @patch("builtins.input", side_effect=["3", "4"])
    def test_ask(self, typed):
        self.assertEqual(ask(), 7)
        self.assertEqual(typed.call_count, 2)

    @weight(16)
    @visibility("after_published")
    def test_count_words(self):
        self.assertEqual(count_words("words.txt"), 3)

    @weight(32)
    def test_save(self):
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "saved.txt")
            save(path, "text")
            with open(path) as file:
                self.assertEqual(file.read(), "text")
