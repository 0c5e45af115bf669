"""Moving in from another system. Each source is turned into records of an export, which the server then imports."""
