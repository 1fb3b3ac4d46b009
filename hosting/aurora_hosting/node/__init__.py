"""An `aurora-node` process: one file for each of its roles."""
