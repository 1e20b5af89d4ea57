"""Many small Keras networks trained as one model. TensorFlow loads on first use."""

from .members import Members
from .recipe import Architecture, Recipe
from .training import train

__all__ = ["Architecture", "Members", "Recipe", "train"]
