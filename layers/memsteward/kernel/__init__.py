"""What every feature builds on: callers, keys, records, transactions, jobs and paging."""
