"""Alerts: noticing trouble, and telling people."""
