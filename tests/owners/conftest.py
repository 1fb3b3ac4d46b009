from tests.cli.conftest import aurora, temporary  # noqa: F401
from tests.web.conftest import admin, panel  # noqa: F401
