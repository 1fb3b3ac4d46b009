import pytest

from aurora_hosting.packages.import_names import seems_provided

QUIET = """
import contextlib, os.path, sys, typing, winreg
import aurora_workflows, helper
from . import anything
sys.path.append("lib")
import tucked_away
try:
    import optional
except ImportError:
    import fallback
with contextlib.suppress(ModuleNotFoundError):
    import optional_too
if typing.TYPE_CHECKING:
    import only_types
if sys.platform == "win32":
    import win32api
else:
    import only_posix
"""


def test_only_what_is_surely_needed_is_reported(publish):
    helper = "def f():\n    import needed.part\nif __name__ == '__main__':\n    import demo"
    files = {"main.py": QUIET, "helper.py": helper, "lib/tucked_away.py": ""}
    (warning,) = publish(files | {"tests/test_it.py": "import pytest"}).warnings
    assert warning.startswith("helper.py, line 2, imports needed, which nothing provides.")


def test_the_lock_and_the_wheels_provide(publish, index):
    index.add("gamma", module="unlike")
    files = {"main.py": "import alpha, beta, unlike, lost", "requirements.txt": "alpha\ngamma"}
    (warning,) = publish(files, embed=[]).warnings
    assert "imports lost, which no requirement" in warning


@pytest.mark.parametrize(
    "pair",
    """yaml:pyyaml dateutil:python-dateutil dotenv:python-dotenv psycopg2:psycopg2-binary PIL:pillow
    sklearn:scikit-learn bs4:beautifulsoup4 cv2:opencv-python jwt:pyjwt azure:azure-identity
    google:google-cloud-storage win32com:pywin32 mysql:mysql-connector-python git:gitpython
    OpenSSL:pyopenssl docx:python-docx office365:office365-rest-python-client numpy:pandas
    serial:pyserial slack_sdk:slack-sdk cx_Oracle:cx-oracle ruamel:ruamel-yaml""".split(),  # noqa: SIM905
)
def test_import_names_that_differ(pair):
    module, distribution = pair.split(":")
    assert seems_provided(module, {distribution}, is_locked=False)
    assert not seems_provided(module, {"openpyxl", "six"}, is_locked=False)
