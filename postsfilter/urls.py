"""The API and the pages. A host project includes this under any prefix."""

from django.urls import include, path, re_path

from postsfilter.api.costs import costly
from postsfilter.web import account, connect, dashboard, explorer, follows, forum_login, hooks, people, saved, topics

app_name = "postsfilter"

urlpatterns = [
    path("", explorer.explore, name="explorer"),
    path("totals/count/", costly(explorer.count_fragment), name="explorer-count"),
    path("totals/stats/", costly(explorer.stats_fragment), name="explorer-stats"),
    path("export/", costly(explorer.export), name="explorer-export"),
    re_path(r"^t/(?P<topic_id>[0-9]{1,30})(?:/(?P<number>[0-9]{1,18}))?/?$", topics.topic, {"slug": ""}),
    re_path(r"^t/(?P<slug>.+?)/(?P<topic_id>[0-9]{1,30})(?:/(?P<number>[0-9]{1,18}))?/?$", topics.topic, name="topic"),
    path("dashboard/", dashboard.dashboard, name="dashboard"),
    path("dashboard/cards/<slug:group>/", costly(dashboard.card_fragment), name="dashboard-card"),
    path("dashboard/saved/<int:saved_id>/", dashboard.choose_filter, name="dashboard-choose"),
    path("saved/", saved.saved_filters, name="saved"),
    path("saved/<int:saved_id>/", saved.change, name="saved-change"),
    path("saved/<int:saved_id>/follow/", follows.follow, name="follow"),
    path("feeds/<str:key>/", follows.feed, name="feed"),
    path("unsubscribe/<str:key>/", follows.unsubscribe, name="unsubscribe"),
    path("people/", people.people, name="people"),
    path("settings/", account.settings, name="settings"),
    path("settings/tokens/<int:token_id>/revoke/", account.revoke_token, name="revoke-token"),
    path("connect/", connect.connect, name="connect"),
    path("login/forum/", forum_login.begin, name="forum-login"),
    path("login/forum/done/", forum_login.finish, name="forum-login-done"),
    path("hooks/discourse/", hooks.discourse_hook, name="discourse-hook"),
    path("api/docs/", account.api_docs, name="api-docs"),
    path("api/", include("postsfilter.api.urls")),
]
