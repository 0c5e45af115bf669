"""Placing, reading and releasing legal holds. The rule itself is in `kernel/holding.py`."""
