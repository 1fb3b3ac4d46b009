"""What the designer asks of a cluster."""
