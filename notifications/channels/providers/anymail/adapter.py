from collections.abc import Mapping
from email.utils import quote
from io import BytesIO
from typing import Any

import requests
from anymail.exceptions import AnymailAPIError, AnymailError, AnymailRecipientsRefused
from django.core.mail import EmailMultiAlternatives
from django.utils.module_loading import import_string

from notifications.channels.adapter import Outcome, Result
from notifications.channels.messages import Email
from notifications.channels.providers import mime
from notifications.channels.providers.anymail.settings import AnymailSettings
from notifications.channels.providers.http1 import HttpAdapter
from notifications.channels.providers.replies import BAD_REPLY, UNREADABLE, Failure, as_id, outcome_by_status
from notifications.core.vocabulary import Channel


class AnymailAdapter(HttpAdapter[Email]):
    name = "anymail"
    channel = Channel.EMAIL
    settings_shape = AnymailSettings

    def __init__(self, settings: Mapping[str, Any]) -> None:
        super().__init__(settings)
        options = settings["options"] | ({"api_url": settings["endpoint"]} if "endpoint" in settings else {})
        self._backend = import_string(f"anymail.backends.{settings['provider']}.EmailBackend")(**options)
        self._backend.session = _Session(self)

    def send(self, message: Email) -> Result:
        try:
            email: Any = _django_email(message)
            self._backend.send_messages([email])
        except mime.BadAddress as error:
            return Result(Outcome.PERMANENT, str(error))
        except Failure as failure:
            return failure.result
        except AnymailRecipientsRefused:
            if "invalid" in email.anymail_status.status:
                return Result(Outcome.DEAD, "invalid", doubtful=True)
            return Result(Outcome.PERMANENT, "rejected")  # Some providers say this of a sender too.
        except AnymailAPIError as error:
            if not error.status_code or error.status_code < 300:
                return BAD_REPLY
            return Result(
                outcome_by_status(error.status_code, server_error=Outcome.UNKNOWN), str(error.status_code)
            )
        except AnymailError as error:  # The message could not be put in this provider's terms.
            return Result(Outcome.PERMANENT, type(error).__name__)
        except UNREADABLE:
            return BAD_REPLY
        status = email.anymail_status
        if status.status == {"failed"}:
            return Result(Outcome.PERMANENT, "failed")
        if not status.status <= {"sent", "queued"}:
            return BAD_REPLY
        return Result(Outcome.ACCEPTED, "", as_id(str(status.message_id or "")))


class _Session:
    """Takes the place of the backend's `requests.Session`."""

    def __init__(self, adapter: AnymailAdapter) -> None:
        self._adapter = adapter

    def request(self, *, timeout: float, **parameters: Any) -> requests.Response:
        prepared: Any = requests.Request(**parameters).prepare()
        body = prepared.body.encode() if isinstance(prepared.body, str) else prepared.body
        answer = self._adapter.request(prepared.method, prepared.url, prepared.headers, body)
        outcome = outcome_by_status(answer.status, server_error=Outcome.UNKNOWN)
        if not answer.ok and outcome is not Outcome.PERMANENT:  # The backend reads a refusal's details.
            raise Failure(Result(outcome, str(answer.status), retry_after=answer.retry_after))
        response = requests.Response()
        response.status_code, response.raw, response.encoding = answer.status, BytesIO(answer.body), "utf-8"
        response.headers.update(answer.headers)
        return response


def _django_email(message: Email) -> EmailMultiAlternatives:
    email = EmailMultiAlternatives(
        subject=mime.one_line(message.subject),
        body=message.text,
        from_email=_mailbox(*mime.parse_mailbox(message.sender, "bad_sender")),
        to=[_mailbox(message.to_name or "", mime.wire_address(message.to, "bad_recipient"))],
        reply_to=[_mailbox(*mime.parse_mailbox(message.reply_to, "bad_reply_to"))]
        if message.reply_to
        else None,
        headers=mime.unsubscribe_headers(message),
    )
    if message.html:
        email.attach_alternative(message.html, "text/html")
    for attachment in message.attachments:
        email.attach(mime.one_line(attachment.filename), attachment.content, mime.content_type(attachment))
    return email


def _mailbox(name: str, address: str) -> str:
    return f'"{quote(mime.one_line(name))}" <{address}>' if name else address
