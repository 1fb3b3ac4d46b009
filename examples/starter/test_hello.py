"""A workflow is an ordinary function, so its tests need no node and no database."""

from hello import hello


def test_it_greets_by_name():
    assert hello("Ada") == "Hello, Ada!"
