"""The forum's tables. Read them through a `Guardian`, and write them through `postsfilter.posting`."""

from postsfilter.models.base import ANONYMOUS_GROUP, FIRST_LOCAL_ID, Mirrored, Named
from postsfilter.models.changes import ChangeLog as ChangeLog
from postsfilter.models.changes import ConsumerCursor as ConsumerCursor
from postsfilter.models.changes import Event
from postsfilter.models.content import AutomatedPost as AutomatedPost
from postsfilter.models.content import Post, TagChange, Topic, TopicTag
from postsfilter.models.discourse import DiscourseRequest as DiscourseRequest
from postsfilter.models.discourse import DiscourseSettings as DiscourseSettings
from postsfilter.models.discourse import ForumLogin as ForumLogin
from postsfilter.models.discourse import LoginNonce as LoginNonce
from postsfilter.models.discourse import PendingRead as PendingRead
from postsfilter.models.discourse import RemoteTopic as RemoteTopic
from postsfilter.models.discourse import Sighting as Sighting
from postsfilter.models.discourse import SyncState as SyncState
from postsfilter.models.follows import Follow as Follow
from postsfilter.models.forum import Forum
from postsfilter.models.people import Group, Member, Membership
from postsfilter.models.saved import DashboardChoice as DashboardChoice
from postsfilter.models.saved import SavedFilter
from postsfilter.models.submissions import Submission as Submission
from postsfilter.models.tasks import TaskState as TaskState
from postsfilter.models.taxonomy import Category, Tag, TagSynonym
from postsfilter.models.text_index import TextIndex as TextIndex
from postsfilter.models.tokens import ApiToken
from postsfilter.models.vectors import PostVector as PostVector
from postsfilter.models.vectors import VectorIndex as VectorIndex

__all__ = [
    "ANONYMOUS_GROUP",
    "FIRST_LOCAL_ID",
    "ApiToken",
    "Category",
    "Event",
    "Forum",
    "Group",
    "Member",
    "Membership",
    "Mirrored",
    "Named",
    "Post",
    "SavedFilter",
    "Tag",
    "TagChange",
    "TagSynonym",
    "Topic",
    "TopicTag",
]
