"""Confine the process that runs student code, on Linux. Importing this is harmless elsewhere.

The fork server calls `planning.make_plan` once, and each worker calls `layers.confine` before
student code runs, with `plan.descriptors` still open. docs/security.md says what each layer gives.
"""
