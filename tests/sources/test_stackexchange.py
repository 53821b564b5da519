import zipfile

import py7zr
import pytest

from postsfilter.models import Member, Post, Topic
from postsfilter.sources.errors import SourceError
from postsfilter.sources.export import export_forum
from postsfilter.sources.importing import import_forum
from tests.helpers import ids, real_dump, run
from tests.sources.stackexchange_dump import FILES, folder

pytestmark = pytest.mark.django_db


def as_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "site.zip", "w", zipfile.ZIP_DEFLATED) as packed:
        for name, text in FILES.items():
            packed.writestr(f"../site/{name}", text)
    return tmp_path / "site.zip"


def as_7z(tmp_path):
    with py7zr.SevenZipFile(tmp_path / "site.7z", "w") as packed:
        for name, text in {"Badges.xml": "unread", **FILES}.items():
            packed.writestr(text, name)
    return tmp_path / "site.7z"


def resaved(tmp_path):
    files = {
        name.upper().replace("POSTS.", "PostsWithDeleted."): "\n" + text.replace("\n", "\r\n\r\n")
        for name, text in FILES.items()
    }
    return folder(tmp_path, files, "utf-16")


@pytest.mark.parametrize("save", [folder, as_zip, as_7z, resaved])
def test_a_dump(tmp_path, save):
    summary = import_forum(save(tmp_path))
    assert (summary.posts, summary.topics) == (4, 2)
    assert summary.notes["up-votes on an absent post"] == summary.notes["posts of an absent topic, left out"] == 1
    assert dict(Member.objects.values_list("id", "username")) == {5: "Jo_B", 6: "jo_B-6", 8: "user8"}
    posts = Post.objects.filter(topic_id=1).order_by("number")
    assert list(posts.values_list("id", "raw", "like_count")) == [
        (1, "*latest*", 0),
        (4, "early", 0),
        (3, "Café\n\n```py\nx = 1\n```", 2),
    ]
    assert (sorted(ids("topic_views:12")), ids("has:code")) == ([1, 3, 4], [3])
    assert posts[2].cooked == '<p>Café</p><pre class="lang-py"><code>x = 1\n</code></pre>'
    assert ids("tag:c++ status:closed solved:yes updated_after:2026-01-05") == [1]
    assert ids("tag:io status:noreplies") == [5]


def test_only_the_posts_file_is_needed(tmp_path):
    import_forum(folder(tmp_path, {"Posts.xml": FILES["Posts.xml"].replace("old", "o&#x1E;ld")}))
    assert list(Post.objects.filter(pk__in=[1, 3]).order_by("id").values_list("like_count", "score")) == [
        (4, 4),
        (0, -2),
    ]
    assert Post.objects.get(pk=1).raw == "o\ufffdld"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: text.index('<row Id="5"') + 20], r"Posts\.xml, line 6: the file is cut off"),
        (lambda text: text.removesuffix("</rows>"), "cut off"),
        (lambda text: text.replace('Id="4"', 'Id="four"'), r"line 5: Id is “four”"),
        (lambda text: text.replace("<rows>", '<!DOCTYPE r [<!ENTITY a "aa">]><rows>'), "line 2: .*entities"),
    ],
)
def test_damage(tmp_path, damage, message):
    with pytest.raises(SourceError, match=message):
        import_forum(folder(tmp_path, {"Posts.xml": damage(FILES["Posts.xml"])}))
    assert not Topic.objects.exists()


@pytest.mark.parametrize("save", [as_zip, as_7z])
@pytest.mark.parametrize("damage", [lambda data: data[:-30], lambda data: data[:60] + bytes(40) + data[100:]])
def test_a_damaged_package(tmp_path, save, damage):
    path = save(tmp_path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(SourceError, match=path.name):
        import_forum(path)


@pytest.mark.parametrize(
    ("name", "topics", "counts"),
    [
        (
            "cardano",
            1042,
            {
                "": 2538,
                "tag:plutus": 534,
                "status:closed": 86,
                "status:noreplies": 100,
                "solved:yes post_type:first": 459,
            },
        ),
        ("beer", 244, {"": 692, "tag:ipa": 25}),
    ],
)
def test_real_sites(name, topics, counts, tmp_path):
    assert import_forum(real_dump(name)).topics == topics
    assert {query: run(query).count() for query in counts} == counts
    assert not import_forum(real_dump(name)).changes
    export_forum(tmp_path / "export.jsonl")
    assert not import_forum(tmp_path / "export.jsonl").changes
