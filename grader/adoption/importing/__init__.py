"""Turn an existing autograder into an assignment: `priorgrade new --from-gradescope`."""
