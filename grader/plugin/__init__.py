"""The pytest plugin: collect a suite once, then run it against each submission."""
