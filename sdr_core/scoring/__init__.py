"""The sentence encoder, pair costs and set distances."""
