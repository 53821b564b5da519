"""What differs between versions and installations of Discourse, and is not a site setting."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dialect:
    version: str = "2026.8.0"
    plugins: tuple[str, ...] = ("solved", "assign", "data_explorer")

    # /posts.json takes a window of 50 ids and filters it afterwards, so an empty page is not the end.
    posts_by_id_window: bool = False
    honours_per_page: bool = True
    redirects_past_last_page: bool = True
    editing_last_post_bumps: bool = False
    counts_small_actions: bool = False
    # Reads `original_text`, `original_title` and `original_tags`. Otherwise only `raw_old` can give a 409.
    checks_originals: bool = True

    # Tags are {id, name, slug} in topics, tag groups and writes. Otherwise they are names.
    tag_objects: bool = True
    accepts_tag_names: bool = False
    numeric_tag_ids: bool = True
    tag_permissions_by_id: bool = True
    site_lists_allowed_tags: bool = False

    category_permissions_have_ids: bool = True
    # Groups 4 and 5 stand for anonymous and logged-in visitors.
    pseudo_groups: bool = True
    lists_pseudo_groups: bool = False
    suspension_in_every_user_list: bool = False

    filters_settings_by_name: bool = True
    # suppress_secured_categories_from_admin is a hidden setting, and direct requests for topics ignore it.
    early_suppression: bool = False
    solved_answers_table: bool = True
    # Data Explorer has the longer prefix, pages its list, takes SQL on creation and refuses too high a limit.
    bundled_explorer: bool = True

    chunk_size: int = 20
    mega_topic_posts: int = 10_000
    categories_per_page: int = 20
    max_unpaged_categories: int = 1_000
    groups_per_page: int = 36
    users_per_page: int = 100
    explorer_max_rows: int = 10_000


NEW = Dialect()
OLD = Dialect(
    version="3.0.0",
    posts_by_id_window=True,
    honours_per_page=False,
    redirects_past_last_page=False,
    editing_last_post_bumps=True,
    counts_small_actions=True,
    checks_originals=False,
    tag_objects=False,
    accepts_tag_names=True,
    numeric_tag_ids=False,
    tag_permissions_by_id=False,
    site_lists_allowed_tags=True,
    category_permissions_have_ids=False,
    pseudo_groups=False,
    suspension_in_every_user_list=True,
    filters_settings_by_name=False,
    early_suppression=True,
    solved_answers_table=False,
    bundled_explorer=False,
)
