"""nDCG@10 on the Stack Exchange site in the environment's database. It is written to a file as JSON.

Each answered question's title is a query, all answers are the documents, and its own answers are the right ones.
To measure only one ranking, name it after the file.
"""

import json
import math
import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean

import django

DEPTH = 10
RANKINGS = ["BM25", "Blend"]


def ndcg(found: list[int], right: set[int]) -> float:
    gains = [1 / math.log2(rank + 2) for rank in range(DEPTH)]
    return sum(gain for gain, pk in zip(gains, found, strict=False) if pk in right) / sum(gains[: len(right)])


def measure(rankings: list[str]) -> dict[str, float]:
    django.setup()
    from postsfilter import Guardian, PostsFilter, term
    from postsfilter.query.stop_words import stop_words
    from postsfilter.text.analyser import split_words

    guardian = Guardian.for_username("system").snapshot()
    answers = defaultdict(set)
    for post in PostsFilter("post_type:reply", guardian).search().select_related("topic"):
        answers[post.topic].add(post.pk)
    scores = defaultdict(list)
    for topic, right in answers.items():
        # Stop words are left out, as by a search in plain words, and by the reference.
        words = split_words(topic.title)
        keywords = term("keywords", *[word for word in words if word not in stop_words("english")] or words)
        for name in rankings:
            terms = {"BM25": keywords, "Blend": keywords | term("about", topic.title)}[name]
            query = terms & term("post_type", "reply") & term("order", "relevance")
            page = PostsFilter(query, guardian).page(DEPTH, with_bodies=False)
            scores[name].append(ndcg([post.pk for post in page.posts], right))
    return {"titles": len(answers)} | {name: mean(values) for name, values in scores.items()}


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(measure(sys.argv[2:] or RANKINGS)))
