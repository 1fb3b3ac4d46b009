"""Publish Python code into a database, and let a cluster of nodes run it."""
