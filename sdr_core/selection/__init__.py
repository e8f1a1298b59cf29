"""Selection rules, pruning policies and the tally: pure functions that depend on no model."""
