"""Courses, assignments and submissions, as plain values."""
