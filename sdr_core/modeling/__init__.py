"""Checkpoints, the screener, its cue, and the writer's chat template."""
