"""The one failure of this package."""


class ConfigError(ValueError):
    """A setting is wrong. The message names the cause and never holds any part of a password."""
