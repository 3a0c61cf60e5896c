"""Made by tools/generate-python."""

__version__ = "1.0.0"
