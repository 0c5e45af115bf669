"""Packing what a model should see into a budget."""
