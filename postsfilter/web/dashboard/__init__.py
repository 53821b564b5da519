"""The dashboard: summaries of the forum and of a person's saved filters, as cards."""

from postsfilter.web.dashboard.views import card_fragment, choose_filter, dashboard
