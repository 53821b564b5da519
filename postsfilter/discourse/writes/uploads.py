"""Uploading a picture for a post. Discourse stores equal files once, and deletes one that no post comes to use."""

from postsfilter.discourse.client import Form
from postsfilter.discourse.sync.answers import parse
from postsfilter.discourse.writes.writer import Writer


def upload_picture(writer: Writer, png: bytes) -> str:
    """Return the address to write in Markdown."""
    # Older versions know the first field by the second name.
    form = Form(upload_type="composer", type="composer", synchronous="true", file=("chart.png", png, "image/png"))
    return parse(writer.write("POST", "/uploads.json", form), str, "short_url")
