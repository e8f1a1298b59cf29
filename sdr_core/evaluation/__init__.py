"""Quality metrics for a model and its selection rules, beside image-blind controls."""
