import jwt

from tests.providers.servers.http import HttpServer, Reply
from tests.providers.servers.keys import pem, rsa_key
from tests.providers.servers.scripted import Behaviour


def fcm_error(status, code=None, message="Refused.", headers=None):
    details = (
        [{"@type": "type.googleapis.com/google.firebase.fcm.v1.FcmError", "errorCode": code}] if code else []
    )
    return Reply(status, {"error": {"code": status, "message": message, "details": details}}, headers or {})


class FcmServer(HttpServer):
    """Also Google's token endpoint. Clear `tokens` to expire them, or set `token_reply` to refuse."""

    adapter = "fcm"
    refusals = {
        Behaviour.THROTTLE: fcm_error(429, "QUOTA_EXCEEDED", headers={"Retry-After": 1}),
        Behaviour.REFUSE: fcm_error(400, "INVALID_ARGUMENT", "Message is too big."),
        Behaviour.DEAD: fcm_error(404, "UNREGISTERED"),
        Behaviour.CREDENTIALS: fcm_error(403),
        Behaviour.SERVER_ERROR: fcm_error(503, "UNAVAILABLE"),
    }

    def __init__(self, *script, **options):
        super().__init__(*script, **options)
        self.tokens = set()
        self.tokens_issued = 0
        self.token_reply = None

    @property
    def settings(self):
        key_file = {
            "type": "service_account",
            "project_id": "acme-app",
            "client_email": "sender@acme-app.example",
            "private_key": pem(rsa_key()),
            "token_uri": f"{self.url}/token",
        }
        return {"service_account": key_file, "endpoint": self.url} | self.trust

    def answer_unscripted(self, request):
        if request.target == "/token":
            return self.token_reply or self._issue_token(request.form["assertion"])
        if request.headers.get("authorization", "").removeprefix("Bearer ") not in self.tokens:
            return fcm_error(401)
        return None if request.target == "/v1/projects/acme-app/messages:send" else fcm_error(404)

    def read(self, request):
        request.to = request.json["message"]["token"]
        request.provider_id = f"projects/acme-app/messages/{self.calls}"
        return Reply(200, {"name": request.provider_id})

    def _issue_token(self, assertion):
        # Times are not checked, so that tests may move the clock.
        untimed = {"verify_iat": False, "verify_exp": False}
        jwt.decode(
            assertion,
            rsa_key().public_key(),
            ["RS256"],
            untimed,
            audience="https://oauth2.googleapis.com/token",
        )
        self.tokens_issued += 1
        self.tokens.add(token := f"fake-token-{self.tokens_issued}")
        return Reply(200, {"access_token": token, "expires_in": 3599, "token_type": "Bearer"})
