import pytest

from aurora_config.errors import ConfigError
from aurora_config.tags import parse_tags


@pytest.mark.parametrize("value", ["b;a", " A , B ;;a\r\n", ["B", "a"], ("b;A", ""), iter("ab")])
def test_spelling_makes_no_difference(value):
    assert parse_tags(value) == ("a", "b")


def test_inner_spaces_and_composed_letters_make_no_difference():
    assert parse_tags("Bu\u0308ro 1") == parse_tags("büro1") == ("büro1",)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("a" * 101, "too long"),
        ([str(number) for number in range(101)], "too many"),
        ("a\x1b", "invisible"),
        ('["a","b"]', "quote or bracket"),
    ],
)
def test_refusal_names_the_cause(value, cause):
    with pytest.raises(ConfigError, match=cause):
        parse_tags(value)
