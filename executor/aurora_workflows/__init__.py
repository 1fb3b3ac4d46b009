"""What workflow authors import.

Every run's process starts with this package loaded, so it imports next to nothing: not even
`typing`, whose pages each fork would have to copy.
"""

from aurora_workflows._context import context
from aurora_workflows._workflow import workflow

__all__ = ["context", "workflow"]
