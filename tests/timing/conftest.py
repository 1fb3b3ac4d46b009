from tests.cli.conftest import aurora, temporary  # noqa: F401
from tests.store.conftest import node, store  # noqa: F401
