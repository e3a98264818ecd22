"""Runs suites: lit's, and any command that writes result files. `suite_run.run_suite` is the way in."""
