"""What published dumps hold beside plain posts, and how the largest are packed."""

import py7zr
import pytest

from postsfilter import serialize_posts
from postsfilter.models import Forum, Member, Post, Tag
from postsfilter.sources.errors import SourceError
from postsfilter.sources.importing import import_forum
from postsfilter.sources.stackexchange import authors, converter
from tests.helpers import ids
from tests.sources.stackexchange_dump import FILES, day, folder, xml

pytestmark = pytest.mark.django_db


def question(post_id, **fields):
    return {"Id": post_id, "PostTypeId": 1, "CreationDate": day(1), "Title": "Title", "Body": "Text", **fields}


@pytest.fixture
def with_fabricated(tmp_path):
    shared = {"OwnerUserId": -1, "CreationDate": day(20)}
    posts = xml(
        question(1),
        question(1000000001, Tags="|nonsense|", AcceptedAnswerId=1000000010, **shared),
        {"Id": 1000000010, "PostTypeId": 2, "ParentId": 1000000001, "Body": "Nonsense", **shared},
    )
    return folder(tmp_path, {"Posts.xml": posts})


def test_fabricated_posts_are_left_out(with_fabricated):
    assert import_forum(with_fabricated).notes == {"fabricated posts, left out": 2, "posts with no author": 1}
    assert (ids(""), Tag.objects.count(), Member.objects.count(), Forum.load().as_of.day) == ([1], 0, 0, 1)


def test_importing_again_removes_those_that_were_kept(with_fabricated, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(converter, "_FABRICATED", ())
        assert import_forum(with_fabricated).posts == 3
    import_forum(with_fabricated)
    assert ids("") == [1]


def credits():
    return {post["id"]: post["username"] for post in serialize_posts(Post.objects.all())}


def test_authors_without_an_account_are_credited(tmp_path):
    posts = xml(
        question(1, OwnerDisplayName="Ann Lee"),
        question(2, OwnerDisplayName="Ann Lee"),
        question(3, OwnerUserId=4, OwnerDisplayName="Sam"),
        question(4, OwnerUserId=5, OwnerDisplayName="An older name"),
        question(5, OwnerUserId=6, OwnerDisplayName="Kim"),
        question(6, OwnerDisplayName=" "),
    )
    dump = folder(tmp_path, {"Posts.xml": posts, "Users.xml": xml({"Id": 5, "DisplayName": "Sam"})})
    assert import_forum(dump).notes == {"posts with no author": 1}
    assert credits() == {1: "Ann_Lee", 2: "Ann_Lee", 3: "Sam-4", 4: "Sam", 5: "Kim", 6: None}
    assert Member.objects.get(username="Ann_Lee").name == "Ann Lee"
    assert not import_forum(dump).changes


def test_a_derived_id_that_is_taken_joins_no_two_authors(tmp_path):
    users = xml({"Id": authors.derived_id("Ann"), "DisplayName": "Bob"})
    import_forum(folder(tmp_path, {"Posts.xml": xml(question(1, OwnerDisplayName="Ann")), "Users.xml": users}))
    assert (credits(), Member.objects.count()) == ({1: "Ann"}, 2)


def pack(path, name, text):
    with py7zr.SevenZipFile(path, "w", filters=[{"id": py7zr.FILTER_BZIP2}]) as packed:
        packed.writestr(text, name)


@pytest.fixture
def packages(tmp_path):
    (tmp_path / "packed").mkdir()
    for name, text in FILES.items():
        pack(tmp_path / "packed" / f"my-site.com-{name.removesuffix('.xml')}.7z", name, text)
    (tmp_path / "packed" / "my-site.com-Badges.7z").write_text("This is never opened.")
    return tmp_path / "packed"


def test_a_package_for_each_table(packages, tmp_path):
    assert import_forum(packages).posts == 4
    assert import_forum(folder(tmp_path)).changes == {("forum settings", "changed"): 1}


def test_a_table_that_is_unpacked_already_is_read_as_it_lies(packages):
    (packages / "Users.xml").write_text(xml({"Id": 5, "DisplayName": "Unpacked"}))
    import_forum(packages)
    assert list(Post.objects.filter(pk=1).values_list("author__username", "raw")) == [("Unpacked", "*latest*")]


@pytest.mark.parametrize(
    ("package", "holding", "message"),
    [
        ("other.com-Posts.7z", "Posts.xml", "several dumps"),
        ("other.com-Tags.7z", "Tags.xml", "several dumps"),
        ("my-site.com-Users.7z", "Votes.xml", r"Users\.7z: by its name, this should hold users\.xml"),
    ],
)
def test_packages_that_do_not_belong_together(packages, package, holding, message):
    pack(packages / package, holding, xml())
    with pytest.raises(SourceError, match=message):
        import_forum(packages)
    assert not Post.objects.exists()
