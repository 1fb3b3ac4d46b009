"""Starting workflows from events: files, rows, and the ends of other runs."""
