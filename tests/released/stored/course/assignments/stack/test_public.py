"""Public tests, made from the stub and the examples in its docstrings."""

import stack


def test_Stack_is_in_stack():
    """Stack loads."""
    assert callable(stack.Stack)


def test_ask_is_in_stack():
    """ask loads."""
    assert callable(stack.ask)


def test_count_words_is_in_stack():
    """count_words loads."""
    assert callable(stack.count_words)


def test_save_is_in_stack():
    """save loads."""
    assert callable(stack.save)
