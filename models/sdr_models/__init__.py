"""The served checkpoint, its card, the training recipes, and the default corpus's sentence vectors."""

from pathlib import Path

ROOT = Path(__file__).parent
SERVED = ROOT / "served"
RECIPES = ROOT / "recipes"
OPENI_VECTORS = ROOT / "openi-vectors.npz"
