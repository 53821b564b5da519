"""The daily or weekly e-mail of a saved filter's new matches."""

import logging
import smtplib
from datetime import datetime, time, timedelta
from typing import Any
from urllib.parse import urlencode, urljoin

from django.contrib.auth import get_user_model
from django.core.mail import EmailMultiAlternatives
from django.template.loader import render_to_string
from django.utils import timezone

from postsfilter import conf
from postsfilter.content.links import reverse_path
from postsfilter.db.connection import write_transaction
from postsfilter.db.timeouts import time_limit
from postsfilter.discourse.status import get_status
from postsfilter.errors import InvalidInput, NotFound, PostsFilterError
from postsfilter.follows.reading import followed_posts, secret_path
from postsfilter.language import InvalidFilter
from postsfilter.mail import find_mail_problem, get_mail_backend
from postsfilter.models import Follow, Post, SavedFilter
from postsfilter.results.serializer import serialize_posts

logger = logging.getLogger(__name__)

KINDS = (Follow.Kind.DAILY, Follow.Kind.WEEKLY)
HOUR = 8
MAX_SHOWN = 50
MAX_REMEMBERED = 1_000
_MAIL_SECONDS = 30
_RETRY_AFTER = timedelta(minutes=15)


def get_address(user: Any) -> str:
    """A forum's login may have a made-up address, where the user model needs one."""
    address = str(getattr(user, user.get_email_field_name(), "") or "")
    return "" if address.endswith(".invalid") else address


def explain_unavailable(user: Any, forum_address: str) -> str | None:
    if find_mail_problem():
        return "This site cannot send e-mail."
    return None if get_address(user) or forum_address else "Your login has no e-mail address. An admin can add one."


def subscribe(user: Any, saved: SavedFilter, kind: str, site_url: str, forum_address: str = "") -> None:
    """Start an e-mail, or change how often it comes. What matches at the start is never sent."""
    if reason := explain_unavailable(user, forum_address):
        raise InvalidInput(reason)
    follow = Follow(user=user, saved_filter=saved, kind=kind, site_url=site_url, next_at=_next_time(kind))
    follow.address = forum_address
    with time_limit():
        _take_new(follow, followed_posts(follow).page(MAX_REMEMBERED, with_bodies=False).posts)
    with write_transaction():
        # Locking the login keeps two tabs from starting both kinds.
        list(get_user_model()._default_manager.select_for_update().filter(pk=user.pk))
        existing = Follow.objects.filter(user=user, saved_filter=saved, kind__in=KINDS)
        if not existing.update(kind=kind, next_at=follow.next_at, address=forum_address):
            follow.save()


def has_due() -> bool:
    return Follow.objects.filter(next_at__lte=timezone.now()).exists()


def send_due() -> None:
    """A fault of the mail server is raised, and leaves the e-mail due. So does a mirror that is not current."""
    status = get_status()
    if find_mail_problem() or (status and (status.is_stale or not status.is_complete)):
        return
    due = Follow.objects.filter(next_at__lte=timezone.now()).select_related("user", "saved_filter")
    for follow_id in list(due.order_by("next_at").values_list("id", flat=True)):
        if follow := due.filter(pk=follow_id).first():
            _send(follow)


def _send(follow: Follow) -> None:
    stored = Follow.objects.filter(pk=follow.pk)
    try:
        if _recipient(follow) and (message := _build_message(follow)):
            get_mail_backend(_MAIL_SECONDS).send_messages([message])
    except (smtplib.SMTPRecipientsRefused, smtplib.SMTPDataError, ValueError) as error:
        logger.warning("The e-mail of follow %d was refused: %r", follow.pk, error)
        stored.update(next_at=timezone.now() + _RETRY_AFTER if _is_temporary(error) else _next_time(follow.kind))
    else:
        stored.update(next_at=_next_time(follow.kind), seen_ids=follow.seen_ids, seen_since=follow.seen_since)


def _recipient(follow: Follow) -> str:
    return get_address(follow.user) or follow.address


def _is_temporary(error: Exception) -> bool:
    replies = getattr(error, "recipients", {}).values()
    return any(code < 500 for code in [getattr(error, "smtp_code", 500), *(code for code, _ in replies)])


def _build_message(follow: Follow) -> EmailMultiAlternatives | None:
    site_url = str(conf.setting("POSTSFILTER_BASE_URL")) or follow.site_url
    try:
        context = _read_news(follow, site_url)
    except NotFound:
        return None
    except (PostsFilterError, InvalidFilter) as error:
        # Silence would look like a filter with no new matches.
        context = {"error": error}
    except Exception:
        logger.exception("The filter of follow %d failed.", follow.pk)
        context = {"error": "The site's log says why."}
    if not context:
        return None
    unsubscribe = urljoin(site_url, secret_path(follow, "unsubscribe"))
    context |= {"follow": follow, "unsubscribe": unsubscribe}
    count = context.get("count")
    news = f"{count} new {'post' if count == '1' else 'posts'}" if count else "the filter could not be run"
    headers = {
        "List-Unsubscribe": f"<{unsubscribe}>",
        "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
        "Auto-Submitted": "auto-generated",
    }
    text, html = (render_to_string(f"postsfilter/follows/digest.{ending}", context) for ending in ("txt", "html"))
    subject = " ".join(f"{follow.saved_filter.name}: {news}".split())
    message = EmailMultiAlternatives(subject, text, to=[_recipient(follow)], headers=headers)
    message.attach_alternative(html, "text/html")
    return message


def _read_news(follow: Follow, site_url: str) -> dict[str, Any]:
    with time_limit():
        posts_filter = followed_posts(follow)
        latest = posts_filter.page(MAX_REMEMBERED, with_bodies=False).posts
        warnings = posts_filter.warnings
        shown = Post.objects.in_bulk([post.pk for post in _find_new(follow, latest)[:MAX_SHOWN]])
        newest_first = [shown[post.pk] for post in latest if post.pk in shown]
        posts = serialize_posts(newest_first, posts_filter.guardian, default_base_url=site_url)
    count = _take_new(follow, latest)
    explorer = f"{reverse_path('postsfilter:explorer')}?{urlencode({'q': str(posts_filter.query)})}"
    news = {"posts": posts, "has_more": count > MAX_SHOWN, "link": urljoin(site_url, explorer), "warnings": warnings}
    return news | {"count": f"{count:,}{'+' if count == MAX_REMEMBERED else ''}"} if posts else {}


def _find_new(follow: Follow, latest: list[Post]) -> list[Post]:
    """A match is new if it was not one last time, even if the post is old. That suits a queue of unanswered topics."""
    seen, since = set(follow.seen_ids), follow.seen_since
    return [post for post in latest if post.pk not in seen and (since is None or post.created_at > since)]


def _take_new(follow: Follow, latest: list[Post]) -> int:
    count = len(_find_new(follow, latest))
    follow.seen_ids = [post.pk for post in latest]
    follow.seen_since = latest[-1].created_at if len(latest) == MAX_REMEMBERED else None
    return count


def _next_time(kind: str) -> datetime:
    now = timezone.now().astimezone(conf.time_zone())
    mornings = (datetime.combine(now.date() + timedelta(days=days), time(HOUR), now.tzinfo) for days in range(8))
    return next(each for each in mornings if each > now and (kind == Follow.Kind.DAILY or each.weekday() == 0))
