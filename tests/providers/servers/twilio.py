from base64 import b64encode
from email.utils import formatdate
from urllib.parse import urldefrag, urlencode

from django.utils.datastructures import CaseInsensitiveMapping
from twilio.request_validator import RequestValidator

from notifications.channels.adapter import Callback
from tests.providers.servers.http import HttpServer, Reply
from tests.providers.servers.scripted import Behaviour

ACCOUNT_SID = "AC" + "0" * 32
AUTH_TOKEN = "fake-auth-token"
SENDER = "+12025550100"


def twilio_error(status, code, headers=None):
    return Reply(status, {"code": code, "message": "Refused.", "status": status}, headers or {})


def signed_callback(url, form, auth_token=AUTH_TOKEN):
    url = urldefrag(url).url
    headers = {
        "X-Twilio-Signature": RequestValidator(auth_token).compute_signature(url, form),
        "Content-Type": "application/x-www-form-urlencoded",
    }
    return Callback(url, CaseInsensitiveMapping(headers), urlencode(form).encode())


class TwilioServer(HttpServer):
    """Also lists what it has received, each with the status `listed_as`, and writes signed callbacks."""

    adapter = "twilio"
    listed_as = "delivered"
    refusals = {
        Behaviour.THROTTLE: twilio_error(429, 20429, {"Retry-After": 1}),
        Behaviour.REFUSE: twilio_error(400, 21617),
        Behaviour.DEAD: twilio_error(400, 21211),
        Behaviour.CREDENTIALS: twilio_error(401, 20003),
        Behaviour.SERVER_ERROR: twilio_error(500, 20500),
    }

    @property
    def settings(self):
        return {
            "account_sid": ACCOUNT_SID,
            "auth_token": AUTH_TOKEN,
            "sender": SENDER,
            "endpoint": self.url,
        } | self.trust

    def status_callback(self, copy, status, error_code=None):
        """What Twilio would post about one of `received`."""
        form = {
            "AccountSid": ACCOUNT_SID,
            "MessageSid": copy.provider_id,
            "MessageStatus": status,
            "To": copy.to,
        }
        error = {"ErrorCode": str(error_code)} if error_code else {}
        return signed_callback(copy.form["StatusCallback"], form | error)

    def incoming(self, url, sender, text):
        form = {"AccountSid": ACCOUNT_SID, "MessageSid": "SM" + "f" * 32, "SmsStatus": "received"}
        return signed_callback(url, form | {"From": sender, "To": SENDER, "Body": text})

    def answer_unscripted(self, request):
        if (
            request.headers.get("authorization")
            != f"Basic {b64encode(f'{ACCOUNT_SID}:{AUTH_TOKEN}'.encode()).decode()}"
        ):
            return self.refusals[Behaviour.CREDENTIALS]
        if not request.target.startswith(f"/2010-04-01/Accounts/{ACCOUNT_SID}/Messages.json"):
            return twilio_error(404, 20404)
        if request.method == "GET":
            copies = [copy for copy in reversed(self.received) if copy.to == request.query["To"]]
            return Reply(
                200,
                {
                    "messages": [copy.resource | {"status": self.listed_as} for copy in copies],
                    "next_page_uri": None,
                },
            )
        return None

    def read(self, request):
        form = request.form
        request.to, request.provider_id = form["To"], f"SM{self.calls:032x}"
        now = formatdate().replace("-0000", "+0000")
        request.resource = {
            "sid": request.provider_id,
            "to": request.to,
            "body": form["Body"],
            "date_created": now,
        }
        return Reply(201, request.resource | {"status": "queued", "date_updated": now})
