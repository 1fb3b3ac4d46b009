"""The commands: thin faces of the client and the node."""
