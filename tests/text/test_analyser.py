import random

from postsfilter.text import analyser


def test_splitting_finds_the_words_that_the_pattern_finds():
    rng = random.Random(0)
    pieces = [*map(chr, range(128)), *"aCts01.+#' " * 10]
    for _ in range(20_000):
        text = "".join(rng.choices(pieces, k=rng.randrange(10)))
        assert analyser._split_ascii_words(text) == analyser._ASCII_TOKEN.findall(text.lower())


def test_stems_stay_right_when_their_memory_is_full(monkeypatch):
    monkeypatch.setattr(analyser, "_MAX_CACHED_WORDS", 2)
    assert analyser.stem_words(["cats", "running", "ponies", "cats"], "english") == ["cat", "run", "poni", "cat"]
