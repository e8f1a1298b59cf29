"""The inference engine: prefill and decode over token trees. It depends on no report or corpus."""
