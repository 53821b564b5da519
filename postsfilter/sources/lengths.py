"""How long a stored post is, asked before it is read so that a batch stays small."""

from django.db.models import Expression, Func, IntegerField

from postsfilter.db.connection import forum_connection


def stored_length() -> Expression:
    # PostgreSQL knows a text's bytes without unpacking it.
    function = "OCTET_LENGTH" if forum_connection().vendor == "postgresql" else "LENGTH"
    raw, cooked = (Func(name, function=function, output_field=IntegerField()) for name in ("raw", "cooked"))
    return raw + cooked
