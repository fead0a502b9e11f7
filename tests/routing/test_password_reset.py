"""The decision table of a password reset. A channel that is blocked never reaches its provider."""

import pytest

from tests.pipeline import route, run
from tests.routing.support import NIGHT, PHONE, utc

SENT, NOT_NEEDED = ("sent", None), ("suppressed", "not_needed")
LISTED, OPTED_OUT = ("suppressed", "suppression_list"), ("suppressed", "opted_out")
NO_ADDRESS = "suppressed", "no_address"

BLOCKS = {
    "email listed": lambda product: product.api.put("suppressions/email/ADA@example.com", {}),
    "phone listed": lambda product: product.api.put(f"suppressions/sms/{PHONE}", {}),
    "email off": lambda product: product.prefer(channels={"email": False}),
    "sms off": lambda product: product.prefer(channels={"sms": False}),
    "no email": lambda product: product.person(email=None),
    "all off": lambda product: product.prefer(enabled=False, categories={"security": {"enabled": False}}),
    "asleep": lambda product: product.prefer(quiet_hours=NIGHT, digest="weekly"),
}


@pytest.fixture(autouse=True)
def _ada(product, clock):
    clock.set(utc("2030-01-16 04:00"))  # Outside the hours for other texts, in UTC and in Washington.
    product.define(
        "password.reset",
        {"email": {}, "sms": {}},
        category="security",
        priority="transactional",
        bypass=["quiet_hours", "limits", "opt_out"],
        expires_after="15m",
        secret=["link"],
        order=["email", "sms"],
        content={"en": {"title": "Reset your password", "url": "{{ data.link }}"}},
    )
    product.person(phone=PHONE)


def reset(product, **fields):
    return product.send(type="password.reset", data={"link": "https://app.example.com/r/1"}, **fields)


@pytest.mark.parametrize("when", ["before the request", "while it is queued"])
@pytest.mark.parametrize(
    ("blocks", "email", "sms"),
    [
        ([], SENT, NOT_NEEDED),
        (["all off", "asleep"], SENT, NOT_NEEDED),
        (["email listed"], LISTED, SENT),
        (["email off"], OPTED_OUT, SENT),
        (["no email"], NO_ADDRESS, SENT),
        (["email listed", "sms off"], LISTED, OPTED_OUT),
        (["email off", "email listed", "phone listed"], OPTED_OUT, LISTED),
    ],
)
def test_only_the_first_permitted_channel_is_called(product, smtp, twilio, when, blocks, email, sms):
    event = reset(product)
    if when == "while it is queued":
        route()
    for block in blocks:
        BLOCKS[block](product)
    run()
    assert (product.outcome(event, "email"), product.outcome(event, "sms")) == (email, sms)
    assert (smtp.calls, twilio.calls) == (email == SENT, sms == SENT)


@pytest.mark.parametrize("queued", [False, True])
def test_an_expired_reset_reaches_no_provider(product, smtp, twilio, clock, queued):
    event = reset(product)
    if queued:
        route()
    clock.advance(minutes=15)
    run()
    assert product.outcome(event) == ("expired", "expired")
    assert (smtp.calls, twilio.calls) == (0, 0)


def test_the_intent_names_the_revisions_that_decided_it(product, api, smtp, twilio):
    event = reset(product)
    route()
    before = product.intent(event)["revisions"]
    policy = api.patch("policy", {"name": "Acme"})["revision"]
    preferences = product.prefer(channels={"email": False})["revision"]
    run()
    assert product.intent(event)["revisions"] == {"preferences": preferences, "policy": policy} != before


def test_a_repeated_request_sends_once_and_a_second_request_sends_again(product, smtp):
    for name in ("first", "first", "second"):
        reset(product, id=name)
        run()
    assert smtp.calls == 2


def test_a_category_switched_off_twice_does_not_stop_a_reset(product, smtp):
    for _ in range(2):
        product.prefer(categories={"security": {"enabled": False}})
    event = reset(product)
    run()
    assert product.outcome(event) == SENT
    assert smtp.received[0].message["List-Unsubscribe"] is None
