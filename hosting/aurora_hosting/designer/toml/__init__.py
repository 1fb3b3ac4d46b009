"""Changes a TOML text, and leaves everything else in it as it was written."""
