"""The groups of operations that a client has besides its own: `client.secrets`, and so on."""
