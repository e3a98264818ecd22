"""Measures the speed, size and memory of a real service: `python -m benchmarks --help`."""
