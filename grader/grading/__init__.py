"""Prepare a suite, and grade submissions with it."""
