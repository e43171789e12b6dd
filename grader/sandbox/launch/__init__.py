"""Start and stop the processes in which student code runs."""
