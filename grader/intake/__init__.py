"""Take files as students really hand them in, and turn them into a `Submission`."""
