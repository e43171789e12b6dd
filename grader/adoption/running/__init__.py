"""Run an adopted suite, whose tests expect to share a process with the student's code."""
