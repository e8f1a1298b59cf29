"""The reference reports: index, search and storage."""
