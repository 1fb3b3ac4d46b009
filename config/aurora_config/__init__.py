"""Settings and connection strings. Import from the modules: only `settings` is slow to load."""
