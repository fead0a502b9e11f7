import re
from collections.abc import Mapping
from time import monotonic, time
from typing import Any
from urllib.parse import urlencode

import jwt
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from pyfcm import FCMNotification

from notifications.channels.adapter import Outcome, Result
from notifications.channels.messages import Push
from notifications.channels.providers import push
from notifications.channels.providers.fcm.settings import FcmSettings
from notifications.channels.providers.fields import hosts_of
from notifications.channels.providers.http1 import FORM, HttpAdapter
from notifications.channels.providers.replies import (
    Failure,
    Response,
    accepted,
    as_code,
    as_list,
    as_wait,
    dig,
    outcome_by_status,
)
from notifications.core.vocabulary import Channel

_ENDPOINT = "https://fcm.googleapis.com"
_TOKEN_URI = "https://oauth2.googleapis.com/token"
_SCOPE = "https://www.googleapis.com/auth/firebase.messaging"
_RESERVED_KEY = re.compile(r"(?:from|message_type|notification|collapse_key|aps)\Z|google|gcm")
_OUTCOMES = {
    "UNREGISTERED": Outcome.DEAD,
    "SENDER_ID_MISMATCH": Outcome.PERMANENT,
    "THIRD_PARTY_AUTH_ERROR": Outcome.CREDENTIALS,
    "QUOTA_EXCEEDED": Outcome.THROTTLED,
}


class FcmAdapter(HttpAdapter[Push]):
    """pyfcm writes each request. Its own sending would repeat, sleep, and take any 404 for a dead token."""

    name = "fcm"
    channel = Channel.PUSH
    platform = "fcm"
    settings_shape = FcmSettings

    def __init__(self, settings: Mapping[str, Any]) -> None:
        super().__init__(settings)
        self._account = settings["service_account"]
        self._key: Any = load_pem_private_key(self._account["private_key"].encode(), None)
        self._tokens = push.Tokens(self._fetch_token)
        self._sdk = FCMNotification(credentials=self._tokens, project_id=self._account["project_id"])
        self._sdk.FCM_END_POINT_BASE = f"{settings.get('endpoint', _ENDPOINT)}/v1/projects"

    @classmethod
    def endpoints(cls, settings: Mapping[str, Any]) -> list[str]:
        token_uri = settings["service_account"].get("token_uri")
        return hosts_of(settings.get("endpoint"), None if token_uri == _TOKEN_URI else token_uri)

    def send(self, message: Push) -> Result:
        deadline = monotonic() + self.timeout
        payload = push.fit(message, self._encode)
        try:
            token = self._tokens.current(deadline)
            headers = {"authorization": f"Bearer {token.value}", "content-type": "application/json"}
            response = self.request("POST", self._sdk.fcm_end_point, headers, payload, deadline=deadline)
        except Failure as failure:
            return failure.result
        if response.status != 401:
            token.has_worked = True
        return accepted(dig(response.json(), "name")) if response.ok else _classify(response, token)

    def _encode(self, message: Push) -> bytes:
        tag, lifetime = push.collapse_id(message), push.seconds_to_live(message)
        count = {} if message.badge is None else {"notification_count": message.badge}
        data = push.custom_data(message)
        # With any `notification`, Android would show it and not wake the app.
        return self._sdk.parse_payload(
            fcm_token=message.to,
            notification_title=message.title,
            notification_body=message.body,
            data_payload={key: value for key, value in data.items() if not _RESERVED_KEY.match(key)},
            # It is `tag` that replaces what is shown; `collapse_key` merges only what is still waiting.
            android_config={
                "priority": "HIGH" if message.urgent else "NORMAL",
                "ttl": f"{lifetime}s",
                **({} if message.opaque else {"notification": {"tag": tag, **count}}),
            },
            apns_config={
                "headers": push.apple_headers(message),
                "payload": {"aps": push.apple_options(message)},
            },
            webpush_config={
                "headers": {"TTL": str(lifetime)},
                **({} if message.opaque else {"notification": {"tag": tag}}),
            },
        )

    def _fetch_token(self, deadline: float) -> push.Token:
        now = int(time())
        claims = {"iss": self._account["client_email"], "aud": _TOKEN_URI, "scope": _SCOPE}
        key_id = {"kid": self._account["private_key_id"]} if "private_key_id" in self._account else None
        assertion = jwt.encode(claims | {"iat": now, "exp": now + 3600}, self._key, "RS256", key_id)
        form = urlencode(
            {"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion": assertion}
        )
        url = self._account.get("token_uri", _TOKEN_URI)
        try:
            response = self.request("POST", url, {"content-type": FORM}, form.encode(), deadline=deadline)
        except Failure as failure:  # Whatever became of this request, the message has not left.
            raise Failure(Result(Outcome.RETRYABLE, f"oauth_{failure.result.code}")) from None
        grant = response.json()
        value = dig(grant, "access_token")
        if response.ok and isinstance(value, str) and value.isprintable():
            return push.Token(value, now + 0.9 * (as_wait(dig(grant, "expires_in")) or 3600))
        outcome = Outcome.CREDENTIALS if response.status in (400, 401, 403, 404) else Outcome.RETRYABLE
        raise Failure(Result(outcome, f"oauth_{as_code(dig(grant, 'error')) or response.status}"))


def _classify(response: Response, token: push.Token) -> Result:
    error = dig(response.json(), "error")
    details = as_list(dig(error, "details"))
    own_code = next(filter(None, (as_code(dig(detail, "errorCode")) for detail in details)), "")
    code = own_code or as_code(dig(error, "status")) or str(response.status)
    if response.status == 401 and own_code != "THIRD_PARTY_AUTH_ERROR":
        return token.expire(code)
    if response.status == 400 and own_code != "UNREGISTERED" and _blames_token(error, details):
        return Result(Outcome.DEAD, code, doubtful=True)
    outcome = _OUTCOMES.get(own_code) or outcome_by_status(response.status, server_error=Outcome.RETRYABLE)
    if outcome is Outcome.THROTTLED:
        one_device = b"device" in response.body.lower()
        return Result(outcome, code, retry_after=response.retry_after or 60, one_destination=one_device)
    # Firebase's key for Apple or the web is wrong, which must not hold up Android.
    one_platform = own_code == "THIRD_PARTY_AUTH_ERROR"
    return Result(outcome, code, retry_after=response.retry_after, one_destination=one_platform)


def _blames_token(error: Any, details: list[Any]) -> bool:
    fields = [dig(fault, "field") for detail in details for fault in as_list(dig(detail, "fieldViolations"))]
    return "message.token" in fields or "not a valid FCM registration token" in str(dig(error, "message"))
