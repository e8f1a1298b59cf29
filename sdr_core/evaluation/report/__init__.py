"""An evaluation's results as JSON, Markdown and HTML."""
