from random import Random

import pytest

from notifications.inbox import badge, groups
from tests.pipeline import route


@pytest.fixture
def mention(product, api):
    """Takes (thread, actor) pairs, oldest first."""
    grouped = {"title": "{{ who }} in {{ data.thread }}"}
    content = {"en": {"title": "{{ actor.name }} in {{ data.thread }}", "grouped": grouped}}
    product.define("mention", {"inbox": {"group_by": ["thread"]}}, content=content, category="2024")

    def mention(*pairs):
        events = [
            product.event(type="mention", data={"thread": thread}, actor={"id": name, "name": name})
            for thread, name in pairs
        ]
        api.post("events/batch", {"events": events})
        route()

    return mention


def titles(me, query=""):
    return [item["title"] for item in me.all(f"me/inbox{query}")]


def test_pages_neither_skip_nor_repeat_while_items_arrive(me, tell):
    for number in range(5):
        tell(f"old {number}")
    seen, cursor = [], ""
    while cursor is not None:
        page = me.get(f"me/inbox?limit=2{cursor and f'&cursor={cursor}'}")
        seen, cursor = seen + [item["title"] for item in page["items"]], page["next"]
        tell("new")
    assert seen == [f"old {number}" for number in reversed(range(5))]


@pytest.mark.parametrize("damage", [lambda c: c[:-1], lambda c: c[::-1], lambda c: f"{c}.{c}", lambda c: "é"])
def test_damaged_cursor_is_a_400(me, tell, damage):
    tell(), tell()
    for query in ("", "&grouped=true"):
        cursor = damage(me.get(f"me/inbox?limit=1{query}")["next"])
        assert me.get(f"me/inbox?cursor={cursor}{query}", status=400)["code"] == "bad_cursor"


def test_filters_choose_unread_archived_and_category(me, tell, mention):
    tell("archived"), tell("read"), mention(("Launch", "Bo"))
    _, read, archived = me.all("me/inbox")
    me.post("me/inbox/read", {"ids": [read["id"]]})
    me.post("me/inbox/archive", {"ids": [archived["id"]]})
    assert titles(me, "?unread=true") == titles(me, "?category=2024") == ["Bo in Launch"]
    assert titles(me, "?unread=false") == titles(me, "?category=note") == ["read"]
    assert titles(me, "?archived=true") == ["archived"]
    assert me.get(f"me/inbox/{archived['id']}") == archived | {"archived": True}


def test_item_follows_the_persons_locale_and_carries_only_exposed_data(product, me):
    content = {"en": {"title": "Hello"}, "de": {"title": "Hallo"}}
    product.define(channels=["inbox"], content=content, default_locale="en", expose=["shown"])
    product.send(data={"shown": 1, "kept": 2})
    route()
    product.person(locale="de")
    [item] = me.all("me/inbox")
    assert (item["title"], item["data"]) == ("Hallo", {"shown": 1})


def test_group_names_its_actors_and_is_read_through_its_ids(me, tell, mention):
    mention(*(("Launch", f"Person {number}") for number in range(12)), ("Other", "Cy"))
    tell("Alone")
    mention(("Launch", "Bo"), ("Launch", "Ada"))
    launch, alone, other = me.all("me/inbox?grouped=true")
    assert (launch["title"], launch["count"]) == ("Ada, Bo and 12 others in Launch", 14)
    assert [actor["name"] for actor in launch["actors"][:2]] == ["Ada", "Bo"]
    assert (alone["title"], alone["ids"], other["title"]) == ("Alone", [alone["id"]], "Cy in Other")
    me.post("me/inbox/read", {"ids": launch["ids"][:1]})
    assert not me.all("me/inbox?grouped=true")[0]["read"]
    assert me.post("me/inbox/read", {"ids": launch["ids"]})["unread"] == 2


@pytest.mark.parametrize("seed", range(4))
def test_grouped_pages_show_each_item_once_while_others_arrive_and_are_read(me, mention, monkeypatch, seed):
    random = Random(seed)
    monkeypatch.setattr(groups, "WINDOW", random.randint(5, 15))
    mention(*((random.choice("aaabbcdef"), "Bo") for _ in range(40)))
    expected = sorted(item["id"] for item in me.all("me/inbox"))
    shown, cursor = [], ""
    while cursor is not None:
        query = f"grouped=true&unread=true&limit={random.randint(1, 4)}{cursor and f'&cursor={cursor}'}"
        page = me.get(f"me/inbox?{query}")
        ids = [id for group in page["items"] for id in group["ids"]]
        shown, cursor = shown + ids, page["next"]
        me.post("me/inbox/read", {"ids": random.sample(ids, len(ids) // 2)})
        mention((random.choice("abc"), "Cy"))
    assert sorted(shown) == expected


def test_longest_cursor_fits_a_proxys_request_line(me, mention):
    threads = [(str(number), "Bo") for number in range(groups.WINDOW // 2)]
    mention(*threads, *threads)
    first = me.get("me/inbox?grouped=true&limit=200")
    second = me.get(f"me/inbox?grouped=true&limit=49&cursor={first['next']}")
    last = me.get(f"me/inbox?grouped=true&cursor={second['next']}")
    assert len(second["next"]) < 4000
    assert [group["count"] for page in (first, second, last) for group in page["items"]] == [2] * len(threads)


def test_badge_stops_counting_at_its_cap(me, mention):
    mention(*[("a", "Bo")] * badge.COUNT_CAP)
    mention(("a", "Bo"))
    assert me.get("me/badge") == {"unseen": badge.COUNT_CAP, "unread": badge.COUNT_CAP}
