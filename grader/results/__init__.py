"""The one value that grading returns, and the rule for who may see which part of it."""
