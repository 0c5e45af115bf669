"""Opening a backup. It first repeats the erasures, deletes, withdrawals and revocations made since it was taken."""
