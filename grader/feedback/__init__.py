"""Turn what went wrong into words, tables and named mistakes."""
