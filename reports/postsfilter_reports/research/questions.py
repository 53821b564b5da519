"""A question in plain words as a query, which is validated and shown, never run."""

import json
import threading
import time
from dataclasses import asdict

from django.utils import timezone

from postsfilter import conf
from postsfilter.content import clean_text
from postsfilter.permissions import Guardian
from postsfilter.query import PostsFilter, describe_query, option_info
from postsfilter_reports.llm import client, tokens
from postsfilter_reports.llm.config import Model
from postsfilter_workflows.errors import NodeError
from postsfilter_workflows.nodes.reading import public_actor
from postsfilter_workflows.scripting.interpolation import mark_as_data

MAX_QUESTION_CHARACTERS = 2_000

_INSTRUCTIONS = (
    "Turn the question into a query for forum posts. Answer with the query alone, on one line. Terms are key:value,"
    " separated by spaces. OR, parentheses and a leading - for NOT are allowed. Quote a value that has spaces."
)


def suggest_query(question: str, abandoned: threading.Event) -> dict[str, object]:
    """The model is told only the names that everyone may see."""
    model, guardian = client.find_model(), Guardian.for_username(public_actor()).snapshot()
    filters = "\n".join(
        f"{each['description']} {' '.join(each['examples'])} {' '.join(each['choices'])}"
        for each in option_info(guardian)
    )
    tree = guardian.categories()
    names = {
        "categories": [tree.path(row) for row in tree],
        "tags": list(guardian.tags().values_list("name", flat=True)[:300]),
    }
    instructions = f"{_INSTRUCTIONS} Today is {timezone.now():%Y-%m-%d}. The filters:\n{filters}"
    known = tokens.start_of(json.dumps(names, ensure_ascii=False), model.room_beside(instructions) // 3)
    prompt = f"{mark_as_data(known)}\n\nThe question: {clean_text('A question', question, MAX_QUESTION_CHARACTERS)}"
    for _ in range(2):
        answer = _ask(model, instructions, prompt, abandoned)
        if answer.flaw:
            raise NodeError(f"The model's answer {answer.flaw}.")
        query = answer.text.strip("` \n")
        found = PostsFilter(query, guardian)
        if not found.errors:
            return {"query": query, "description": describe_query(found), "warnings": list(map(asdict, found.warnings))}
        prompt += f"\n\nYou answered {query[:300]}, which is wrong: {found.errors[0]} Try again."
    raise NodeError(f"The model did not give a valid query. Reword the question. Its last try was: {query[:300]}")


def _ask(model: Model, instructions: str, prompt: str, abandoned: threading.Event) -> client.Answer:
    """Someone is waiting, so one time limit covers the wait for a slot and every retry."""
    seconds = conf.number("POSTSFILTER_LLM_TIMEOUT_SECONDS")
    deadline = time.monotonic() + seconds

    def check() -> None:
        if abandoned.is_set():
            raise NodeError("The question was cancelled.")
        if time.monotonic() > deadline:
            raise NodeError(
                f"The model did not answer in {seconds:g} seconds. Try again, or raise POSTSFILTER_LLM_TIMEOUT_SECONDS."
            )

    return client.ask(model, instructions, prompt, check)
