"""priorgrade. The command is the interface; suites import `grader.testing` and nothing else."""
