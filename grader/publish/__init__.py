"""Pack an assignment for students and for platforms, and grade there."""
