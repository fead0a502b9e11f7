"""What a person has declined, from the API to the provider."""

import re
from urllib.parse import urlsplit

import pytest
from django.test import Client

from notifications.recipients.models import Recipient
from tests.pipeline import route, run
from tests.providers.servers import WebhookServer
from tests.routing.support import NIGHT, PHONE, add_device, flush, pushes, reached, tell, text_of, utc

OPTED_OUT = "suppressed", "opted_out"


@pytest.fixture(autouse=True)
def _ada(product):
    product.define(category="news")
    product.person(phone=PHONE)


def queued(product, smtp, clock):
    event = product.send()
    route()
    return event


def retrying(product, smtp, clock):
    smtp.script("server_error")
    event = product.send()
    run()
    assert product.outcome(event)[0] == "retrying"
    return event


def held_overnight(product, smtp, clock):
    product.prefer(quiet_hours={"start": "11:00", "end": "13:00"})
    return queued(product, smtp, clock)


def waiting_for_a_digest(product, smtp, clock):
    product.prefer(digest="hourly")
    return queued(product, smtp, clock)


def in_a_queued_digest(product, smtp, clock):
    event = waiting_for_a_digest(product, smtp, clock)
    clock.advance(minutes=61)
    assert flush() == 1
    return event


@pytest.mark.parametrize("wait", [queued, retrying, held_overnight, waiting_for_a_digest, in_a_queued_digest])
def test_an_opt_out_stops_a_message_wherever_it_waits(product, smtp, clock, wait):
    event, calls = wait(product, smtp, clock), smtp.calls
    product.prefer(categories={"news": {"channels": {"email": False}}})
    clock.run_for(2, hours=1)
    assert product.outcome(event) == OPTED_OUT
    assert smtp.calls == calls


@pytest.mark.parametrize("wait", [retrying, waiting_for_a_digest, in_a_queued_digest])
def test_a_suppression_stops_a_message_wherever_it_waits(product, api, smtp, clock, wait):
    wait(product, smtp, clock)
    calls = smtp.calls
    api.put("suppressions/email/ada@example.com", {})
    clock.run_for(2, hours=1)
    assert smtp.calls == calls
    assert "suppression_list" in {intent["reason"] for intent in api.all("recipients/ada/intents")}


def test_a_person_who_went_back_to_the_default_is_sent_it_once_the_default_is_on(product, api, smtp):
    api.patch("policy", {"defaults": {"categories": {"news": {"enabled": False}}}})
    product.prefer(categories={"news": {"enabled": False}})
    product.prefer(categories={"news": None})
    before = product.send()
    run()
    api.patch("policy", {"defaults": {"categories": {"news": {"enabled": True}}}})
    after = product.send()
    run()
    assert (product.outcome(before), product.outcome(after)) == (OPTED_OUT, ("sent", None))


def test_the_link_in_an_email_survives_a_scanner_and_then_unsubscribes(product, api, smtp):
    api.patch("policy", {"postal_address": "1 Main St, Springfield"})
    product.send()
    run()
    [mail] = smtp.received
    assert mail.message["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    link = re.search("<(http.*?)>", mail.message["List-Unsubscribe"])[1]
    assert link in text_of(mail)
    assert "1 Main St, Springfield" in text_of(mail)
    web = Client(enforce_csrf_checks=True)
    assert web.get(urlsplit(link).path).status_code == 200
    after_scan = product.send()
    run()
    assert web.post(urlsplit(link).path, {"List-Unsubscribe": "One-Click"}).status_code == 200
    after_click = product.send()
    run()
    assert (product.outcome(after_scan), product.outcome(after_click)) == (("sent", None), OPTED_OUT)
    assert product.outcome(after_click, "inbox") == ("delivered", None)


def test_a_muted_actor_is_not_heard_from(product):
    product.prefer(muted={"actors": ["bob"]})
    muted, other = product.send(actor={"id": "bob"}), product.send(actor={"id": "cy"})
    route()
    assert [product.outcome(event, "inbox")[1] for event in (muted, other)] == ["muted", None]


def test_a_rule_switches_a_category_off_for_a_class_of_people(product, api):
    product.person("kid", data={"profile": "child"})
    api.patch("policy", {"rules": [{"category": "news", "when": {"profile": "child"}}]})
    event = product.send(["ada", "kid"])
    route()
    assert reached(product, event) == ["ada"]
    assert {i["reason"] for i in product.intents(event) if i["recipient"] == "kid"} == {"tenant_rule"}


def test_a_devices_filter_only_narrows(product, fcm):
    for key in ("news", "offers"):
        product.define(key, ["push"])
    add_device(product, token="all")
    add_device(product, token="offers-only", categories=["offers"])
    product.prefer(categories={"offers": {"enabled": False}})
    product.send(type="news"), product.send(type="offers")
    run()
    assert [request.to for request in fcm.received] == ["all"]


def test_a_channel_with_roles_is_only_for_those_named_in_one(product, smtp):
    product.define(channels={"inbox": {}, "email": {"roles": ["ops"]}})
    product.person("bob"), product.person("cy")
    ops = {"id": "ada", "role": "ops", "via": {"email": "pager@example.com"}}
    event = product.send([ops, "ada", {"id": "bob", "role": "guest"}, "cy"])
    run()
    assert [mail.to for mail in smtp.received] == ["pager@example.com"]
    assert product.counts(event) == {"inbox": {"delivered": 3}, "email": {"sent": 1, "suppressed": 2}}


def test_a_message_for_another_address_joins_no_digest_and_obeys_that_addresss_suppression(product, smtp):
    product.prefer(digest="daily")
    product.api.put("suppressions/email/old@example.com", {})
    for address in ("new@example.com", "old@example.com"):
        product.send([{"id": "ada", "via": {"email": address}}])
    run()
    assert [mail.to for mail in smtp.received] == ["new@example.com"]


def test_quiet_hours_hold_email_until_the_persons_morning_and_never_the_inbox(product, smtp, clock):
    product.person(timezone="America/New_York", preferences={"quiet_hours": NIGHT})
    clock.set(utc("2030-11-03 03:00"))  # 23:00 before the clocks go back.
    event = product.send()
    run()
    assert (product.outcome(event), product.titles()) == (("deferred", "quiet_hours"), ["Hello"])
    for moment, calls in (("11:59", 0), ("12:15", 1)):
        clock.set(utc(f"2030-11-03 {moment}"))
        run()
        assert smtp.calls == calls


def test_quiet_hours_that_begin_while_a_message_waits_hold_it(product, smtp, clock):
    event = retrying(product, smtp, clock)
    product.prefer(quiet_hours={"start": "12:00", "end": "14:00"})
    clock.run_for(1, hours=1)
    assert product.outcome(event) == ("deferred", "quiet_hours")
    clock.run_for(1, minutes=75)
    assert product.outcome(event) == ("sent", None)


def test_a_held_message_expires_on_time(product, smtp, clock):
    product.define(expires_after="10m")
    event = held_overnight(product, smtp, clock)
    clock.run_for(1, minutes=11)
    assert (product.outcome(event), smtp.calls) == (("expired", "expired"), 0)


def test_a_text_needs_an_opt_in_and_waits_for_the_window_where_the_number_is_from(product, twilio, clock):
    product.define(channels=["sms"])
    unasked = product.send()
    run()
    assert product.outcome(unasked, "sms") == ("suppressed", "no_sms_opt_in")
    product.prefer(channels={"sms": True})
    early = product.send()  # At 07:00 in Washington.
    run()
    assert (product.outcome(early, "sms"), twilio.calls) == (("deferred", "sms_window"), 0)
    clock.run_for(1, minutes=75)
    assert (product.outcome(early, "sms"), twilio.calls) == (("sent", None), 1)


def test_one_unusable_record_fails_alone(product):
    product.person("bob", preferences={"quiet_hours": NIGHT})
    Recipient.objects.filter(external_id="bob").update(timezone="Mars/Olympus")
    event = product.send(["ada", "bob"])
    route()
    assert product.counts(event) == {"inbox": {"delivered": 2}, "email": {"queued": 1, "failed": 1}}


def test_text_arrives_as_typed_on_every_channel_and_escaped_once_in_html(
    product, smtp, twilio, fcm, settings
):
    typed, settings.TIDINGS_WEBHOOK_ALLOW = "O'Neil & <Co>", ["127.0.0.1"]
    content = {"en": {"title": "{{ data.text }}", "body": "From {{ data.text }}"}}
    product.define(
        channels=["inbox", "push", "email", "sms", "webhook"], priority="transactional", content=content
    )
    add_device(product)
    with WebhookServer() as receiver:
        product.api.post("recipients/ada/webhooks", {"url": f"{receiver.url}/hook"})
        tell(product, typed)
        run()
    [mail] = smtp.received
    assert product.titles() == [typed] == [mail.message["Subject"]]
    assert pushes(fcm) == [{"title": typed, "body": f"From {typed}"}]
    assert f"From {typed}" in text_of(mail)
    assert f"From {typed}" in twilio.received[0].form["Body"]
    assert receiver.received[0].json["data"]["title"] == typed
    html = mail.message.get_body("html").get_content()
    assert re.search(r"From O(&#39;|&#x27;)Neil &amp; &lt;Co&gt;", html)
    assert "<Co>" not in html
