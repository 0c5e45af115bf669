"""Who may do what: keys, consent, a tenant's settings and the audit trail."""
