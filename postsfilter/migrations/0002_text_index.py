"""The text index. It has no model, because its table differs between the databases."""

from typing import Any

from django.db import migrations

_STATEMENTS = {
    "sqlite": [
        # The ascii tokenizer splits at spaces and leaves the analyser's tokens as they are.
        """CREATE VIRTUAL TABLE postsfilter_posttext
           USING fts5(stems, words, columnsize = 0, tokenize = "ascii tokenchars '+#._'''")""",
    ],
    "postgresql": [
        "CREATE TABLE postsfilter_posttext (post_id bigint NOT NULL, tokens tsvector NOT NULL)",
        "CREATE INDEX pf_text_post ON postsfilter_posttext (post_id)",
        # Lets many matches be sorted without reading their long rows. SQLite would never choose it.
        """CREATE INDEX pf_text_facts ON postsfilter_post (id)
           INCLUDE (topic_id, author_id, created_at, updated_at, like_count, number, whisper, hidden, deleted)""",
        "CREATE INDEX pf_text_tokens ON postsfilter_posttext USING gin (tokens)",
    ],
}


def create(_: Any, schema_editor: Any) -> None:
    for statement in _STATEMENTS[schema_editor.connection.vendor]:
        schema_editor.execute(statement)


def drop(_: Any, schema_editor: Any) -> None:
    schema_editor.execute("DROP INDEX IF EXISTS pf_text_facts")
    schema_editor.execute("DROP TABLE postsfilter_posttext")


class Migration(migrations.Migration):
    dependencies = [("postsfilter", "0001_initial")]
    operations = [migrations.RunPython(create, drop)]
