"""Prove that an assignment's suite is fair, strong and stable, and keeps its secrets."""
