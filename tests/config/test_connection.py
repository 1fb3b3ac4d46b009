import json
from pathlib import Path

import pytest

from aurora_config.connection import parse_connection
from aurora_config.errors import ConfigError

CASES = json.loads((Path(__file__).parents[1] / "cases/connection-strings.json").read_bytes())
GOOD = [case for case in CASES if "expect" in case]
BAD = [case for case in CASES if "error" in case]


@pytest.mark.parametrize("case", GOOD, ids=lambda case: case["name"])
def test_accepted_case(case):
    target = parse_connection(case["input"])
    assert {key: getattr(target, key) for key in case["expect"]} == case["expect"]


@pytest.mark.parametrize("case", BAD, ids=lambda case: case["name"])
def test_refused_case(case):
    with pytest.raises(ConfigError) as raised:
        parse_connection(case["input"])
    assert case["error"] in str(raised.value)
