"""The drafter, the drafting loop, its events and their serialization."""
