"""The trusted side: what tests use to reach a submission. It never imports `worker`."""
