"""The project's posts, fed in as the docs say."""

from types import SimpleNamespace

from django.contrib.auth import get_user_model
from django.contrib.auth.hashers import make_password

from postsfilter import Guardian, posting
from postsfilter.models import Category, Group, Member


def account(address, **fields):
    return get_user_model().objects.create(address=address, password=make_password("secret"), **fields)


def fill():
    boss = account("big.boss@corp.example", is_superuser=True, is_staff=True)
    jane, joe = account("jane.doe@corp.example"), account("joe.bloggs@corp.example")
    partners = Group.objects.create(name="partners")
    partners.members.add(Member.objects.create(user=jane, username="jane"))
    Category.objects.create(name="Deals", slug="deals", readers=[partners.pk], writers=[partners.pk])
    first = posting.create_topic(Guardian(boss), "Quokka sighting", "A quokka was seen.", tags=["news"])
    reply = posting.reply(Guardian(joe), first.topic, "I saw two quokkas.")
    private = posting.create_topic(Guardian(jane), "A deal", "Quokka food, half price.", category="deals")
    posting.set_likes(Guardian.for_username("system"), reply, 7)
    return SimpleNamespace(boss=boss, jane=jane, joe=joe, first=first, reply=reply, private=private)
