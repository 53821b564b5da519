"""The words that people wrote in a sample of a query's matches."""

import re
from collections import Counter
from dataclasses import dataclass

from django.db.models import F
from django.db.models.functions import Left

from postsfilter.content import markup
from postsfilter.db.expressions import in_ids
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.text.analyser import analyse, split_words

SAMPLE_POSTS = 500
_HTML_CHARACTERS = 4_000
_CODE_OR_QUOTE = re.compile(r"<(pre|code|blockquote|aside)\b.*?(?:</\1>|$)", re.DOTALL)
# A URL, a path, an address, a mention, an identifier or an emoji's code.
_NOT_PROSE = re.compile(r"[/\\@_=]|\w\.\w|^:")
_STOP_WORD_TEXT = """
    about above actually after again against ago all almost already also although always among and another any anybody
    anyone anything anyway are around back because been before being below best better between both but came can
    cannot come could did does doing done down during each either else enough etc even ever every everyone everything
    few for from get gets getting give given goes going gone good got had has have having hello her here hers hey him
    his hope how however instead into its itself just know last least less let like likely little look looking looks
    lot made make makes making many may maybe might mine more most much must myself need needed needs never next nor
    not nothing now off often okay once one only onto other others otherwise our ours out over own per perhaps please
    probably put quite rather really said same say says see seem seems seen shall she should since some somebody
    someone something sometimes soon still such sure take than thank thanks that the their theirs them then there
    therefore these they thing things think this those though through thus too tried try trying two under unless until
    upon use used uses using very via want wanted wants was way well went were what whatever when where whether which
    while who whom whose why will with within without would yes yet you your yours yourself
"""
_STOP_WORDS = frozenset(_STOP_WORD_TEXT.split())


@dataclass(frozen=True)
class WordSample:
    size: int
    posts_by_stem: Counter[str]
    # The commonest way in which each stem was written.
    spellings: dict[str, str]


def sample_words(posts_filter: PostsFilter) -> WordSample:
    # Scrambling the ids spreads the sample over the period, and picks the same posts every time on both databases.
    ids = posts_filter.search().order_by(F("id") % 1_000_003 * 618_034 % 1_000_003, "id").values_list("id", flat=True)
    posts = posts_filter.guardian.posts().filter(in_ids("id", ids[:SAMPLE_POSTS]))
    rows = posts.values_list("number", "topic__title", Left("cooked", _HTML_CHARACTERS))
    language = posts_filter.guardian.access.forum.index_language
    posts_by_stem, uses = Counter[str](), Counter[tuple[str, str]]()
    for number, title, html in rows:
        words = _prose_words(title if number == 1 else "", html)
        stems = analyse(words, language).readings[0]
        posts_by_stem.update(set(stems))
        uses.update(zip(stems, words, strict=True))
    # The commonest comes last, and so stays.
    spellings = dict(sorted(uses, key=lambda pair: (uses[pair], -len(pair[1]), pair[1])))
    return WordSample(len(rows), posts_by_stem, spellings)


def _prose_words(title: str, html: str) -> list[str]:
    pieces = f"{title} {markup.plain_text(_CODE_OR_QUOTE.sub(' ', html))}".split()
    if len(html) == _HTML_CHARACTERS:
        # The last word may have been cut short.
        del pieces[-1:]
    words = set(split_words(" ".join(piece for piece in set(pieces) if not _NOT_PROSE.search(piece))))
    return [word for word in words if 3 <= len(word) <= 30 and _is_letters(word) and word not in _STOP_WORDS]


def _is_letters(word: str) -> bool:
    """Not `isalpha`, which refuses the vowel signs of Indian scripts."""
    return word[0].isalpha() and not any(character.isdigit() or character in "'." for character in word[1:])
