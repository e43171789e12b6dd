"""Bayes problems with exact answers, named wrong answers and worked solutions."""
