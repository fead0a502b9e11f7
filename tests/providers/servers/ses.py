import json
from base64 import b64decode, b64encode
from datetime import UTC, datetime
from functools import cache
from uuid import uuid4

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding

from tests.providers.servers.http import HttpServer, Reply
from tests.providers.servers.keys import rsa_key
from tests.providers.servers.scripted import Behaviour

TOPIC_ARN = "arn:aws:sns:eu-west-1:123456789012:receipts"
SNS_ORIGIN = "https://sns.eu-west-1.amazonaws.com"
CERTIFICATE_PATH = "/SimpleNotificationService-0123abcd.pem"


def ses_error(status, kind, message="Refused."):
    return Reply(status, {"message": message}, {"x-amzn-ErrorType": f"{kind}:http://internal.example/"})


def sns_envelope(message, version="2", **fields):
    """A signed SNS message. `fields` are set before signing."""
    signed = {"Type": "Notification", "MessageId": str(uuid4()), "TopicArn": TOPIC_ARN, "Message": message}
    signed |= {"Timestamp": datetime.now(UTC).isoformat()} | fields
    text = "".join(f"{name}\n{value}\n" for name, value in sorted(signed.items()) if value is not None)
    signature = rsa_key().sign(
        text.encode(), padding.PKCS1v15(), hashes.SHA256() if version == "2" else hashes.SHA1()
    )
    proof = {"Signature": b64encode(signature).decode(), "SigningCertURL": SNS_ORIGIN + CERTIFICATE_PATH}
    return signed | proof | {"SignatureVersion": version}


@cache
def _certificate():
    name = x509.Name.from_rfc4514_string("CN=sns.test")
    validity = datetime(2020, 1, 1, tzinfo=UTC), datetime(2099, 1, 1, tzinfo=UTC)
    builder = x509.CertificateBuilder(name, name, rsa_key().public_key(), 1, *validity)
    return builder.sign(rsa_key(), hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


class SesServer(HttpServer):
    """Also stands in for SNS: it serves the signing certificate, and notes each GET in `fetched`."""

    adapter = "ses"
    refusals = {
        Behaviour.THROTTLE: ses_error(429, "TooManyRequestsException", "Maximum sending rate exceeded."),
        Behaviour.REFUSE: ses_error(400, "MessageRejected", "Message contains a virus."),
        Behaviour.DEAD: ses_error(
            400, "BadRequestException", "Illegal address."
        ),  # Only a receipt says dead.
        Behaviour.CREDENTIALS: ses_error(403, "UnrecognizedClientException"),
        Behaviour.SERVER_ERROR: ses_error(500, "InternalFailure"),
    }

    def __init__(self, *script, **options):
        super().__init__(*script, **options)
        self.fetched = []

    @property
    def settings(self):
        keys = {"region": "eu-west-1", "access_key_id": "FAKEKEYID", "secret_access_key": "fake-secret"}
        receipts = {"configuration_set": "tidings", "topic_arn": TOPIC_ARN, "sns_endpoint": self.url}
        return keys | receipts | {"endpoint": self.url} | self.trust

    def event(self, copy, kind, detail=None):
        """What SNS would post about one of `received`. `detail` is a bounce's or complaint's type."""
        tags = {tag["Name"]: [tag["Value"]] for tag in copy.json["EmailTags"]}
        event = {
            "eventType": kind,
            "mail": {"messageId": copy.provider_id, "destination": [copy.to], "tags": tags},
        }
        people = [{"emailAddress": copy.to}]
        if kind == "Bounce":
            event["bounce"] = {
                "bounceType": detail or "Permanent",
                "bounceSubType": "General",
                "bouncedRecipients": people,
            }
        if kind == "Complaint":
            event["complaint"] = {"complaintFeedbackType": detail or "abuse", "complainedRecipients": people}
        return json.dumps(sns_envelope(json.dumps(event))).encode()

    def answer_unscripted(self, request):
        if request.method == "GET":
            self.fetched.append(request.target)
            if request.target == CERTIFICATE_PATH:
                return Reply(200, _certificate())
            return Reply(200 if request.query.get("Action") == "ConfirmSubscription" else 404)
        if not request.headers.get("authorization", "").startswith("AWS4-HMAC-SHA256 Credential=FAKEKEYID/"):
            return self.refusals[Behaviour.CREDENTIALS]
        return None

    def read(self, request):
        document = request.json
        request.to, request.provider_id = document["Destination"]["ToAddresses"][0], f"ses-{self.calls:08}"
        request.content = b64decode(document["Content"]["Raw"]["Data"])
        return Reply(200, {"MessageId": request.provider_id})
