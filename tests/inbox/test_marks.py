import pytest

from tests.pipeline import route

INBOX = "recipients/ada/inbox"


@pytest.fixture
def ids(product, api):
    """Ada's three items, newest first."""
    product.define(channels=["inbox"])
    for _ in range(3):
        product.send(["ada", "bo"])
        route()
    return [item["id"] for item in api.all(INBOX)]


def test_seen_clears_the_badge_and_reads_nothing(api, ids):
    assert api.post(f"{INBOX}/seen", {"all": True}) == {"unseen": 0, "unread": 3}
    assert api.get("recipients/bo/badge") == {"unseen": 3, "unread": 3}


def test_read_implies_seen_and_unread_leaves_it_seen(api, ids):
    assert api.post(f"{INBOX}/read", {"ids": ids[:1]}) == {"unseen": 2, "unread": 2}
    assert api.post(f"{INBOX}/unread", {"ids": ids[:1]}) == {"unseen": 2, "unread": 3}


def test_up_to_spares_newer_items(api, ids):
    api.post(f"{INBOX}/read", {"up_to": ids[1]})
    assert [item["read"] for item in api.all(INBOX)] == [False, True, True]


def test_archived_items_leave_the_feed_and_badge_until_brought_back(api, ids):
    assert api.post(f"{INBOX}/archive", {"ids": ids[1:]}) == {"unseen": 1, "unread": 1}
    assert [item["id"] for item in api.all(INBOX)] == ids[:1]
    assert api.post(f"{INBOX}/unarchive", {"all": True}) == {"unseen": 3, "unread": 3}


@pytest.mark.parametrize("body", [{}, {"all": False}, {"all": True, "ids": []}, {"ids": "x"}, {"ids": [1]}])
def test_unclear_selection_is_refused(api, ids, body):
    api.post(f"{INBOX}/read", body, status=422)
    assert api.get("recipients/ada/badge")["unread"] == 3


@pytest.mark.parametrize(
    "selection", [lambda own, other: {"ids": [own, other]}, lambda _, other: {"up_to": other}]
)
def test_another_persons_item_is_a_404_and_nothing_changes(api, ids, selection):
    other = api.all("recipients/bo/inbox")[0]["id"]
    api.post(f"{INBOX}/read", selection(ids[1], other), status=404)
    api.get(f"{INBOX}/{other}", status=404)
    assert [api.get(f"recipients/{name}/badge")["unread"] for name in ("ada", "bo")] == [3, 3]
