"""What the dashboard's form selects: a period, the posts, and whose replies count."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

from django.utils import timezone

from postsfilter import conf
from postsfilter.api.serializers import refuse_unknown
from postsfilter.errors import InvalidInput
from postsfilter.language import Query, term
from postsfilter.query.posts_filter import PostsFilter
from postsfilter.results.periods import start_of_day
from postsfilter.web.dashboard.fields import Field, read_posts, read_repliers
from postsfilter.web.pages import Visit

# Each length of the period in days, with what one bar of its charts covers.
PERIODS = {7: "day", 30: "day", 90: "week", 365: "month"}
_DEFAULT_DAYS = 30
_YEARS = range(1900, 3000)


@dataclass(frozen=True)
class Selection:
    days: int
    last_day: date
    # False if the last day follows the newest post, as it must in a bookmark.
    is_day_chosen: bool
    posts: Field
    repliers: Field

    @property
    def first_day(self) -> date:
        return self.last_day - timedelta(days=self.days - 1)

    @property
    def interval(self) -> str:
        return PERIODS[self.days]

    @property
    def dates(self) -> Query:
        return term("after", self.first_day) & term("before", self.last_day + timedelta(days=1))

    @property
    def bounds(self) -> list[datetime]:
        return [start_of_day(day, conf.time_zone()) for day in (self.first_day, self.last_day + timedelta(days=1))]

    @property
    def fields(self) -> tuple[Field, Field]:
        return self.posts, self.repliers

    @property
    def errors(self) -> list[str]:
        return [f"{field.label}: {error}" for field in self.fields for error in field.errors]

    @property
    def parameters(self) -> dict[str, str]:
        until = self.last_day.isoformat() if self.is_day_chosen else ""
        return {"days": str(self.days), "until": until, "q": self.posts.text, "replied_by": self.repliers.text}


def today() -> date:
    return timezone.now().astimezone(conf.time_zone()).date()


def newest_day(visit: Visit) -> date | None:
    """The day of the newest post that the viewer may see, leaving out any that are dated after today."""
    posts = PostsFilter(term("before", today() + timedelta(days=1)), visit.guardian).page(1, with_bodies=False).posts
    return posts[0].created_at.astimezone(conf.time_zone()).date() if posts else None


def read_selection(visit: Visit, default_last_day: date) -> Selection:
    params = visit.request.GET
    names = (name for name in params if not name.startswith("utm_"))
    refuse_unknown("parameter", names, ["days", "until", "q", "replied_by", "as", "totals"])
    days = params.get("days", str(_DEFAULT_DAYS))
    if days not in map(str, PERIODS):
        raise InvalidInput(f"The period must be one of {', '.join(map(str, PERIODS))} days.")
    try:
        last_day = date.fromisoformat(params["until"]) if params.get("until") else default_last_day
    except ValueError:
        raise InvalidInput("The last day must be a date, such as 2026-05-03.") from None
    if last_day.year not in _YEARS:
        raise InvalidInput(f"The last day must be in the years {_YEARS[0]} to {_YEARS[-1]}.")
    posts = read_posts(params.get("q", ""), visit.guardian)
    repliers = read_repliers(params.get("replied_by", ""), visit.guardian)
    return Selection(int(days), last_day, bool(params.get("until")), posts, repliers)
