"""Full-width punctuation, pasted addresses and dates with spaces, as the grammar reads them."""

import pytest

from postsfilter import parse, term
from postsfilter.language.parser import split_values
from postsfilter.language.tokens import tokenize

pytestmark = pytest.mark.no_database

MAP = "https://maps.example.com/@48.85,2.29,17z?a=b,c"


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("tag：bug", "tag:bug"),
        ("keywords：3。11 likes：2。。5", "keywords:3.11 likes:2..5"),
        ("keywords:北京，上海、广州", "keywords:北京,上海,广州"),
        ("－（tag：a＋b\u3000OR\u3000likes：＞５）", "-(tag:a+b OR likes:>5)"),
        ("（tag：a）", "(tag:a)"),
        ("ｔａｇ：ｂｕｇ", "tag:bug"),
        ("keywords：「北京 上海」，＂a b＂", 'keywords:"北京 上海","a b"'),
        ("（category：公告（官方））", '(category:"公告（官方）")'),
        ("category:公告（注意：必读）", 'category:"公告（注意：必读）"'),
        ("category:「新手」指南 tag:「a tag:「b」", 'category:"「新手」指南" tag:"「a" tag:b'),
    ],
)
def test_full_width_punctuation_is_the_plain_kind(typed, plain):
    assert parse(typed) == parse(plain)
    assert not parse(typed).problems
    assert [token.kind for token in tokenize(typed)] == [token.kind for token in tokenize(plain)]


@pytest.mark.parametrize("value", ["北京，上海", "a：b", "a＂b", "「a」", "（a", "a＋b"])
def test_quotes_keep_it(value):
    assert parse(f'tag:"{value}"') == parse(str(term("tag", value))) == term("tag", value)


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        (MAP, [MAP]),
        (f" {MAP}", [MAP]),
        (f"map,{MAP}", ["map", MAP]),
        (f"{MAP}, map", [MAP, "map"]),
        (f"{MAP},{MAP}", [MAP, MAP]),
        ("www.example.com/a,b", ["www.example.com/a,b"]),
        ("https://example.com,map", ["https://example.com", "map"]),
        ("https://example.com/wiki/Mercury_(planet)", ["https://example.com/wiki/Mercury_(planet)"]),
        ("北京，上海", ["北京", "上海"]),
    ],
)
def test_an_address_is_one_value(typed, values):
    assert parse(f"(keywords:{typed})") == term("keywords", *values)
    assert split_values(typed) == values


def test_an_address_prints_so_that_it_takes_no_other_value():
    query = term("keywords", "https://example.com/a", "b")
    assert parse(str(query)) == query


def test_a_field_has_no_empty_values():
    assert split_values(" ,dark mode,, a ，") == ["dark mode", "a"]


@pytest.mark.parametrize(
    "date", ["last quarter", "this month", "May 3, 2026", "3rd May 2026", "sept 2026", "a week ago", "Q2 2026"]
)
def test_a_date_with_spaces_needs_no_quotes(date):
    assert parse(f"after:{date},2020 tag:bug") == term("after", date, "2020") & term("tag", "bug")
