"""Has a model turn a question in plain words into a query. The query is validated, but never run."""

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
from postsfilter_reports.llm.config import Model, load_model
from postsfilter_workflows.errors import NodeError
from postsfilter_workflows.nodes.reading import public_actor
from postsfilter_workflows.scripting.interpolation import mark_as_data

MAX_QUESTION_CHARACTERS = 2_000

_INSTRUCTIONS = (
    "Turn the question into a query for forum posts. Answer with the query alone, on one line. Terms are key:value,"
    " separated by spaces. OR, parentheses and a leading - for NOT are allowed. Quote a value that has spaces."
)


def suggest_query(question: str, cancelled: threading.Event) -> dict[str, object]:
    """Return a valid query in at most two tries. The model is told only the names that everyone may see."""
    model = load_model()
    guardian = Guardian.for_username(public_actor()).snapshot()
    filters = "\n".join(
        f"{info['description']} {' '.join(info['examples'])} {' '.join(info['choices'])}"
        for info in option_info(guardian)
    )
    tree = guardian.categories()
    tag_names = list(guardian.tags().values_list("name", flat=True)[:300])
    names = {"categories": [tree.path(category) for category in tree], "tags": tag_names}
    instructions = f"{_INSTRUCTIONS} Today is {timezone.now():%Y-%m-%d}. The filters:\n{filters}"
    names_json = tokens.truncate(json.dumps(names, ensure_ascii=False), model.max_prompt_tokens(instructions) // 3)
    question = clean_text("A question", question, MAX_QUESTION_CHARACTERS)
    prompt = f"{mark_as_data(names_json)}\n\nThe question: {question}"
    for _ in range(2):
        answer = _ask(model, instructions, prompt, cancelled)
        if answer.problem:
            raise NodeError(f"The model's answer {answer.problem}.")
        query = answer.text.strip("` \n")
        posts_filter = PostsFilter(query, guardian)
        if not posts_filter.errors:
            warnings = [asdict(warning) for warning in posts_filter.warnings]
            return {"query": query, "description": describe_query(posts_filter), "warnings": warnings}
        prompt += f"\n\nYou answered {query[:300]}, which is wrong: {posts_filter.errors[0]} Try again."
    raise NodeError(f"The model did not give a valid query. Reword the question. Its last try was: {query[:300]}")


def _ask(model: Model, instructions: str, prompt: str, cancelled: threading.Event) -> client.Answer:
    """Call the model. A user is waiting, so one time limit covers the wait for a free slot and every retry."""
    seconds = conf.get_number("POSTSFILTER_LLM_TIMEOUT_SECONDS")
    deadline = time.monotonic() + seconds

    def check() -> None:
        if cancelled.is_set():
            raise NodeError("The question was cancelled.")
        if time.monotonic() > deadline:
            raise NodeError(
                f"The model did not answer in {seconds:g} seconds. Try again, or raise POSTSFILTER_LLM_TIMEOUT_SECONDS."
            )

    return client.ask(model, instructions, prompt, check)
