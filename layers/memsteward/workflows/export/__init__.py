"""Export and import of one user. Each feature declares how its own records take part."""
