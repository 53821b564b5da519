"""Hands one target to Atheris."""

import sys
import tempfile
from pathlib import Path

import atheris
import django
from django.core.management import call_command

name, *flags = sys.argv[1:]

with atheris.instrument_imports(include=["postsfilter", "postsfilter_assign", "postsfilter_solved"]):
    django.setup()
    from postsfilter.sources.importing import import_forum
    from tests.fuzz import seeds, targets
    from tests.helpers import CONFORMANCE

if name == "resolving":
    call_command("migrate", verbosity=0)
    import_forum(CONFORMANCE / "forum.jsonl")

corpus, dictionary = Path(tempfile.mkdtemp()), Path(tempfile.mkdtemp()) / "words"
for number, seed in enumerate(seeds.SEEDS[name]()):
    (corpus / str(number)).write_bytes(seed)
# Coverage cannot see into regular expressions and parsers in C, so the fuzzer is told their words.
escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in seeds.WORDS[name])
dictionary.write_text("".join(f'"{word}"\n' for word in escaped))

atheris.Setup([sys.argv[0], str(corpus), f"-dict={dictionary}", *flags], getattr(targets, name))
atheris.Fuzz()
