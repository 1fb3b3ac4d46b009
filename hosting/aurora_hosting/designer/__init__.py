"""The pipeline designer: its forms, its edits of a pipeline's file, and its starters."""
