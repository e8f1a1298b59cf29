"""Login, middleware and plain HTTP routes."""
