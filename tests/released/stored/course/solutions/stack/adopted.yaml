# These tests were written for JSONTestRunner, and are found and run as it would.
version: 1
start: "tests"
pattern: "test*.py"
fetches_files: true  # a file that the student's code writes under such a name comes back
