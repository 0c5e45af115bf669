"""What a page needs to know about a user in one request, where the plain routes would take many."""
