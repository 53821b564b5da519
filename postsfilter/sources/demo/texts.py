"""The names and texts that the demo forum is generated from."""

import random
from dataclasses import dataclass

USERNAMES = (
    *("admin", "mod_heron", "mod_otter", "inkwell", "paper_crane", "night_owl", "blue_kettle", "tidy_fox"),
    *("mapmaker", "slow_coffee", "quiet_badger", "red_pencil", "lighthouse", "field_notes", "moss_garden"),
    *("two_monitors", "plain_text", "early_bird", "long_walk", "copper_pot", "spare_key", "index_card"),
    *("north_wind", "old_laptop", "green_tea", "margin_notes", "rainy_day", "bookend", "sketchbook", "pebble"),
)

# A tag, what members call the feature, and something that they do with it.
_FEATURES = (
    ("sync", "sync", "edit the same note on two devices"),
    ("uploads", "image upload", "drag a large photo into a note"),
    ("search", "search", "look for a word with an accent"),
    ("export", "PDF export", "export a notebook with tables"),
    ("editor", "the editor", "paste a long list"),
    ("dark-mode", "dark mode", "switch themes in the evening"),
    ("sharing", "link sharing", "share a notebook with a colleague"),
    ("reminders", "the reminder list", "travel to another time zone"),
    ("api", "the API", "request more than a hundred notes"),
    ("offline", "offline mode", "work on the train"),
)
_PLATFORMS = ("Windows", "macOS", "Linux", "Android", "iOS", "the web")
_SYMPTOMS = ("freezes", "crashes", "shows an error", "loses my changes", "becomes very slow", "stops halfway")

TAGS = (
    "bug",
    "regression",
    "question",
    "idea",
    "release",
    "urgent",
    "escalated",
    *(tag for tag, _, _ in _FEATURES),
)

THANKS = (
    "That did it, thank you!",
    "Thanks for the quick answer. All good here now.",
    "Confirmed, it works. I would never have found that myself.",
)
WHISPER = "Several customers have written in about this. I have passed it to the developers as urgent."


@dataclass(frozen=True)
class TopicKind:
    category: int
    weight: int
    tags: tuple[str, ...]
    openings: tuple[tuple[str, str], ...]
    comments: tuple[str, ...]
    answers: tuple[str, ...] = ()
    by_staff: bool = False


_BUG_COMMENTS = (
    "Same here on {other_platform}. It started this week.",
    "I can't reproduce it on {other_platform}. How many notes do you have?",
    "> {feature} {symptom}\n\nThis happens to me too, but only with large notebooks.",
    "As a workaround, [signing out](https://help.example.com/accounts) and in again helps for a day or so.",
    "It cost me an hour of work yesterday. Please look at this soon, @staff.",
    "My log says:\n\n```text\nerror: {tag} timed out after 30 s\n```",
)
_BUG_ANSWERS = (
    "Thanks for the report. We found the cause, and the fix is in the update after {version}.",
    "A damaged cache causes this. Choose **Settings → Storage → Rebuild**, and {feature} should recover.",
)

TOPIC_KINDS = (
    TopicKind(
        category=2,
        weight=24,
        tags=("bug",),
        openings=(
            (
                "{feature} {symptom} on {platform}",
                "Whenever I {action}, {feature} {symptom}. I'm on {platform} with version {version}.\n\n"
                "1. Open the app\n2. Try to {action}\n3. Wait a few seconds",
            ),
            (
                "{feature} {symptom} when I {action}",
                "This happens about half the time on {platform}. Restarting doesn't help. Is it a known problem?",
            ),
        ),
        comments=_BUG_COMMENTS,
        answers=_BUG_ANSWERS,
    ),
    TopicKind(
        category=2,
        weight=8,
        tags=("bug", "regression"),
        openings=(
            (
                "Since {version}, {feature} {symptom}",
                "Before the update I could {action} easily. Now {feature} {symptom} every time, on {platform}.",
            ),
        ),
        comments=(*_BUG_COMMENTS, "Going back to the previous version fixed it for me."),
        answers=_BUG_ANSWERS,
    ),
    TopicKind(
        category=1,
        weight=30,
        tags=("question",),
        openings=(
            (
                "How do I set up {feature} on {platform}?",
                "I've just come from another app, and I often {action}. Where are the settings for {feature}?",
            ),
            (
                "What happens when I {action}?",
                "Before I rely on {feature} for work, I'd like to know if anything can get lost. I use {platform}.",
            ),
        ),
        comments=(
            "I was wondering the same thing.",
            "The [help page](https://help.example.com/{tag}) on {feature} seems out of date: "
            "its screenshots are from an older version.",
            "On {other_platform} it is in the menu at the top right.",
        ),
        answers=(
            "Everything about {feature} is under **Settings → Advanced**. Your notes are safe either way: "
            "each change is kept in the history for 90 days.",
            "Open the command palette and type `{tag}`. The options are explained there, and the defaults are safe.",
        ),
    ),
    TopicKind(
        category=4,
        weight=22,
        tags=("idea",),
        openings=(
            (
                "Keyboard shortcuts for {feature}",
                "I {action} many times a day on {platform}, and reaching for the mouse slows me down.",
            ),
            (
                "Separate settings for {feature} in each notebook",
                "My work and private notebooks have different needs. I'd love to set up {feature} for each one.",
            ),
            (
                "Bring the new version of {feature} to {platform}",
                "It is so much better on {other_platform}. When I {action}, I notice the difference at once.",
            ),
        ),
        comments=(
            "Yes please! This would save me a lot of time.",
            "I'd rather see {feature} made faster first.",
            "Our whole team would use this.",
            "Please make it optional. I like how simple things are now.",
        ),
        answers=("Good news: this is planned for the release after {version}.",),
    ),
    TopicKind(
        category=3,
        weight=7,
        tags=("question",),
        openings=(
            (
                "Charged twice after upgrading for {feature}",
                "I upgraded on {platform} to get {feature}, and my statement shows two payments. Can one be refunded?",
            ),
            (
                "Is {feature} part of the team plan?",
                "We are twelve people, mostly on {platform}, and renew next month.",
            ),
        ),
        comments=("I'm looking into your account now.",),
        answers=("I have checked your account and sent you the details by e-mail, with a corrected invoice.",),
    ),
    TopicKind(
        category=5,
        weight=4,
        tags=("release",),
        openings=(
            (
                "Version {version} is out, with improvements to {feature}",
                "This release is for everyone who likes to {action}.\n\n- We made {feature} faster on {platform}\n"
                "- We fixed a crash on {other_platform}\n\nTell us what you think below.",
            ),
        ),
        comments=(
            "Updated without a hitch. Thank you!",
            "Great release. Any news on offline mode?",
            "Much faster for me.",
        ),
        by_staff=True,
    ),
    TopicKind(
        category=6,
        weight=5,
        tags=(),
        openings=(
            (
                "Support load: {feature} on {platform}",
                "Tickets about {feature} have doubled since {version}. Shall we pin a workaround until it is fixed?",
            ),
        ),
        comments=("Agreed. I'll draft something today.", "Let's wait for the developers' estimate first."),
        by_staff=True,
    ),
)


def choose_placeholders(generator: random.Random) -> dict[str, str]:
    tag, feature, action = generator.choice(_FEATURES)
    platform, other_platform = generator.sample(_PLATFORMS, 2)
    return {
        "tag": tag,
        "feature": feature,
        "action": action,
        "platform": platform,
        "other_platform": other_platform,
        "symptom": generator.choice(_SYMPTOMS),
        "version": f"4.{generator.randint(0, 12)}",
    }
