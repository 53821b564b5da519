"""Serving a run's charts."""

from django.http import HttpResponse, HttpResponseBase

from postsfilter.permissions import Guardian
from postsfilter.web import Visit, page
from postsfilter_workflows.models import Approval, Picture
from postsfilter_workflows.services import approvals, runs


@page("GET")
def picture(visit: Visit, key: str) -> HttpResponseBase:
    found = Picture.objects.filter(key=key).first()
    if found is None or not _may_see(found, visit.guardian):
        raise visit.guardian.not_found("picture", key)
    return HttpResponse(bytes(found.png), content_type="image/png")


def _may_see(found: Picture, guardian: Guardian) -> bool:
    """A picture is for the readers of a post that shows it, and for those who see it on a page of its run."""
    if guardian.posts().filter(pk__in=found.posts.values("pk")).exists():
        return True
    if found.run is None:
        return False
    if guardian.is_admin:
        return not runs.is_withheld(found.run)
    asked = Approval.objects.filter(node_run__run=found.run)
    return any(
        found.key in str(each.values)
        and approvals.may_decide(each, guardian)
        and not approvals.explain_hidden(each, guardian)
        for each in asked
    )
