"""Measurements of detection, speed and resilience. Run each as `python -m benchmarks.NAME`."""
