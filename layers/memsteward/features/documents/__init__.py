"""Versioned documents. The table is the record; the index only ever suggests."""
