"""Local and OpenAI-compatible generators: prompts in, text deltas out."""
