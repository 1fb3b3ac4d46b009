"""How runs, workflows and nodes read. Each view yields lines, and prints nothing."""
