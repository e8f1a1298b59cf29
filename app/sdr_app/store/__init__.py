"""Studies, runs, reviews, annotations, accounts and the audit log, in SQLite or PostgreSQL."""
