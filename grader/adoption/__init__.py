"""All that exists only for adopted gradescope-utils autograders."""
