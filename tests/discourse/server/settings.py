"""Site settings. A setting has a row only once it has been changed."""

# Discourse's defaults, except that the plugins are on and any topic can be solved.
PUBLIC = {
    "title": "Discourse",
    "login_required": False,
    "tagging_enabled": True,
    "tags_listed_by_group": False,
    "max_tags_per_topic": 5,
    "max_tag_length": 20,
    "min_post_length": 20,
    "min_first_post_length": 20,
    "max_post_length": 32_000,
    "min_topic_title_length": 15,
    "max_topic_title_length": 255,
    "allow_uncategorized_topics": False,
    "enable_group_directory": True,
    "solved_enabled": True,
    "allow_solved_on_all_topics": True,
    "solved_allow_multiple_solutions": False,
    "assign_enabled": True,
    "assigns_public": False,
    "data_explorer_enabled": True,
}
DEFAULTS = PUBLIC | {
    "contact_email": "contact@example.invalid",
    "detailed_404": False,
    "suppress_secured_categories_from_admin": False,
    "whispers_allowed_groups": "",
    "shared_drafts_category": "",
    "shared_drafts_allowed_groups": "3",
    "uncategorized_category_id": -1,
    "lazy_load_categories_groups": "",
    "default_categories_muted": "",
    "show_category_definitions_in_topic_lists": False,
    "pm_tags_allowed_for_groups": "",
    "create_tag_allowed_groups": "1|2|13",
    "allow_duplicate_topic_titles": False,
    "title_prettify": True,
    "max_consecutive_replies": 3,
    "approve_unless_allowed_groups": "10",
    "assign_allowed_on_groups": "3",
    "data_explorer_query_result_limit": 1_000,
    "enable_discourse_connect_provider": False,
    "discourse_connect_provider_secrets": "",
}
PLUGIN_OF_SETTING = {
    name: plugin for plugin in ("solved", "assign", "data_explorer") for name in DEFAULTS if plugin in name
}


def to_column(value):
    if isinstance(value, bool):
        return "t" if value else "f"
    return "|".join(map(str, value)) if isinstance(value, list | tuple | set) else str(value)


class Settings(dict):
    def __init__(self, rows):
        super().__init__(DEFAULTS)
        for name, text in rows:
            kind = type(DEFAULTS.get(name, ""))
            self[name] = text in ("t", "true") if kind is bool else kind(text or kind())

    def ids(self, name):
        return {int(part) for part in self[name].split("|") if part.strip()}

    @property
    def drafts_category(self):
        return min(self.ids("shared_drafts_category"), default=None)
