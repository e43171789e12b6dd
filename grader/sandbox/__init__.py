"""Run student code in a confined worker and talk to it. See docs/architecture.md."""
