"""Secrets: the keys that seal them, and keeping their values out of output."""
