"""Files to text, for the command line and for Python callers."""
