"""The commands of `aurora`, by subject. `cli/main.py` gives each its name."""
