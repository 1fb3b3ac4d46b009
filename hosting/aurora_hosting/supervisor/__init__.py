"""Runs workflows in processes of their own. docs/processes.md has the design."""
