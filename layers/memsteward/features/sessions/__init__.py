"""Sessions, with their turns, scratchpad and rolling summary."""
