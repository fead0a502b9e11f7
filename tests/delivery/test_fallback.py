import pytest

from tests.delivery.support import PHONE, add_device, report, report_signed
from tests.pipeline import route, run
from tests.processes import command
from tests.providers.servers import FcmServer, SesServer

NOT_NEEDED = ("suppressed", "not_needed")


def define(product, order=("email", "sms"), email=None, **keys):
    channels = {name: (name == "email" and email) or {} for name in order}
    product.define(channels=channels, order=list(order), priority="transactional", **keys)


@pytest.fixture
def ses(product, twilio, account):
    define(product)
    return account(SesServer())


@pytest.mark.parametrize(
    ("behaviour", "text"), [("accept", NOT_NEEDED), ("hang_up", NOT_NEEDED), ("refuse", ("sent", None))]
)
def test_next_channel_follows_a_failure_and_never_an_unknown(product, ses, twilio, behaviour, text):
    ses.script(behaviour)
    event = product.send()
    run()
    assert (product.outcome(event, "sms"), twilio.calls) == (text, int(text != NOT_NEEDED))


def test_retry_of_an_unknown_that_is_then_suppressed_does_not_fall_back(
    product, ses, twilio, clock, full_backoff
):
    define(product, email={"on_unknown": "retry"})
    ses.script("hang_up")
    event = product.send()
    run()
    product.api.put("suppressions/email/ada@example.com", {})
    clock.run_for(1, minutes=1)
    assert (product.outcome(event)[0], twilio.calls) == ("unknown", 0)


@pytest.mark.parametrize(("minutes", "texts"), [(14, 1), (16, 0)])
def test_bounce_falls_back_once_and_only_before_expiry(product, ses, twilio, clock, minutes, texts):
    define(product, expires_after="15m")
    product.send()
    run()
    clock.advance(minutes=minutes)
    for kind in ("Transient", "Permanent"):
        report(ses.account["receipts_url"], ses.event(ses.received[0], "Bounce", kind))
        run()
    assert twilio.calls == texts


def test_chain_passes_over_each_channel_that_cannot_be_used(product, ses, twilio, account):
    define(product, ["push", "email", "sms", "inbox"])
    account(FcmServer("dead"))
    add_device(product, "t1")
    event = product.send()
    route()
    product.api.patch("recipients/ada", {"email": None})
    run()
    assert (twilio.received[0].to, product.titles()) == (PHONE, [])
    report_signed(twilio.status_callback(twilio.received[0], "undelivered", 30003))
    assert product.counts(event) == {
        "push": {"failed": 1},
        "email": {"suppressed": 1},
        "sms": {"failed": 1},
        "inbox": {"delivered": 1},
    }
    assert product.titles() == ["Hello"]


def test_cancelled_event_does_not_fall_back(product, ses, twilio):
    event = product.send()
    run()
    product.api.post(f"events/{event}/cancel")
    report(ses.account["receipts_url"], ses.event(ses.received[0], "Bounce"))
    run()
    assert twilio.calls == 0


def test_replay_skips_what_the_next_channel_delivered(product, ses):
    ses.script("refuse")
    product.send()
    run()
    assert "Skipped 1: sent_another_way" in command("deadletters", "replay")
