"""Accents, emoji, dotted numbers and marks: every way to a result finds the same posts, and highlights them."""

import pytest

from postsfilter import term
from postsfilter.models import Forum, Post
from postsfilter.testing.factories import PostFactory, TopicFactory
from postsfilter.text import analyser, search
from postsfilter.text.accents import ENDING_LETTERS, strip_accents
from postsfilter.text.highlight import snippet
from tests.helpers import ids, run

pytestmark = pytest.mark.django_db


def assert_finds(keyword, posts, language="english"):
    wanted = {post.pk for post in posts}
    phrases = analyser.read_phrases(keyword, language)
    assert set(ids(term("keywords", keyword))) == wanted, keyword
    assert {post.pk for post in run(term("topic_keywords", keyword)).page().posts} == wanted
    assert set(Post.objects.filter(search.probe(phrases)).values_list("id", flat=True)) == wanted
    for post in Post.objects.all():
        assert any(piece.is_match for piece in snippet(post.raw, phrases, language, 100)) == (post.pk in wanted)


def posted(*texts):
    return [PostFactory(raw=text, topic=TopicFactory(title="Zzz")) for text in texts]


@pytest.mark.parametrize(
    ("language", "forms", "other"),
    [
        ("portuguese", ["configuração", "configurações"], "confirmação"),
        ("portuguese", ["a nova versão da configuração", "a novas versão da configurações"], "configuração nova"),
        ("spanish", ["configuración", "configuraciones", "configuró"], "confirmación"),
        ("spanish", ["comería", "comíamos", "comer"], "comercio"),
        ("french", ["sécurité", "sécurités"], "secours"),
        ("french", ["installée", "installées", "installer", "installé"], "instable"),
        ("german", ["Haus", "Häuser", "Häusern"], "Hase"),
        ("turkish", ["kitapları", "kitaplarımız", "kitaplar"], "kira"),
        ("turkish", ["göz", "gözümüz", "gözler"], "gol"),
        ("romanian", ["configurație", "configurații", "configurația"], "confirmare"),
        ("italian", ["attività", "attivo", "attiverà"], "attimo"),
        ("catalan", ["configuració", "configuracions"], "confirmació"),
        ("hungarian", ["házból", "háztól", "házak"], "hét"),
        ("swedish", ["fråga", "frågor", "frågorna"], "fram"),
        ("finnish", ["kylässä", "kylästä", "kylä"], "kynä"),
        ("lithuanian", ["namų", "namą", "namas"], "naktis"),
        ("greek", ["άνθρωπος", "ανθρώπων"], "άνθος"),
        ("english", ["résumé", "résumés"], "result"),
    ],
    ids=lambda each: each if str(each).isascii() else "",
)
def test_each_form_finds_the_others_with_and_without_accents(language, forms, other):
    Forum.objects.update(index_language=language)
    spellings = list(dict.fromkeys([*forms, *(strip_accents(form) for form in forms)]))
    *posts, _ = posted(*spellings, other)
    for spelling in spellings:
        assert_finds(spelling, posts, language)


@pytest.mark.parametrize("language", ENDING_LETTERS)
def test_each_letter_of_an_ending_stands_for_one_plain_letter(language):
    assert all(
        len(strip_accents(letter)) == 1 and strip_accents(letter) != letter for letter in ENDING_LETTERS[language]
    )


def test_no_phrase_spans_two_readings_and_a_prefix_takes_words_as_written():
    Forum.objects.update(index_language="portuguese")
    post, _ = posted("início das configurações", "configurar")
    assert_finds("configurações início", [], "portuguese")
    assert_finds("configuraç*", [post], "portuguese")


def test_a_long_post_keeps_its_second_reading():
    Forum.objects.update(index_language="portuguese")
    (post,) = posted(" ".join(f"w{number}" for number in range(900)) + " novas configurações")
    assert ids('keywords:"w899 nova configuração" keywords:w0') == [post.pk]


@pytest.mark.parametrize(
    ("keyword", "found_in", "not_found_in"),
    [
        ("✅ done", ["✅ done", "✅Done"], ["❌ done", "done"]),
        ("🚀", ["ship it🚀🚀"], ["ship it"]),
        ("❤", ["I ❤️ it"], ["I 💙 it"]),
        ("👍🏽", ["👍", "👍🏿"], ["👎🏽"]),
        ("🇩🇪", ["🇫🇷🇩🇪"], ["🇮🇩🇪🇸"]),
        ("windows 10", ["Windows® 10", "Windows™ 10"], ["Windows 11"]),
        ("192.168.1", ["192.168.1.10", "at 192.168.1."], ["192.168.10.1", "192.168.11"]),
        ("192.168.1.10", ["192.168.1.10:80"], ["192.168.1.100", "192.168.1"]),
        ("3.11", ["v3.11.2", "Python3.11", "3.11", "é v3.11"], ["v13.11", "3.110", "1.3.11", "1.2.3.11"]),
        ("on 3.11.2", ["on v3.11.2", "on 3.11.2rc1"], ["on v3.11.20"]),
        ("python3.11", ["python3.11.2"], ["ubuntu 3.11"]),
        ("python3*", ["python3.11"], ["python 3"]),
        ("20", ["20 posts"], ["20.04"]),
        ("مرحبا", ["مـــرحـــبا", "مَرْحَبًا", "مـَرحبا"], ["مرح"]),
        ("جمـــيل", ["جميل"], ["جمل"]),
        ("الحمد", ["ٱلْحَمْدُ"], ["حمد"]),
        ("שלום", ["שָׁלוֹם"], ["שלם"]),
        ("ܫܠܡܐ", ["ܫܠܳܡܳܐ"], ["ܫܠܡ"]),
        ("замок", ["за́мок", "замо́к"], ["замер"]),
        ("ѓ", ["ѓ"], ["г"]),
        ("404", ["4̶0̶4̶"], ["40"]),
        ("select * from", ["SELECT * FROM t"], ["select a from"]),
        ("count(*)", ["count(*)"], ["counter"]),
        ("2*3", ["2*3"], ["23"]),
        ("* use **dark** mode", ["* Use **dark** mode"], ["use light mode"]),
        ("migrat＊", ["migration"], ["mig"]),
    ],
    ids=lambda each: ascii(each)[:20],
)
def test_keyword(keyword, found_in, not_found_in):
    posted(*not_found_in)
    assert_finds(keyword, posted(*found_in))


@pytest.mark.parametrize("keyword", ["*sql", "*sql*", "my*sql", "dark* mode", "dark *mode", "*.py", "＊sql", "3.* lts"])
def test_a_star_that_is_not_at_the_end_is_an_error(keyword):
    assert "* can only end a keyword" in run(term("keywords", keyword)).errors[0].message
