"""Make courses and assignments: from scratch, from a solution, or from an existing autograder."""
