"""Looking across users and projects: the proposals that wait, and the projects that exist."""
