"""Bundles: building, verifying and unpacking `.awfc` files."""
