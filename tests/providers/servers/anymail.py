from email.utils import parseaddr

from tests.providers.servers.http import HttpServer, Reply
from tests.providers.servers.scripted import Behaviour


class PostmarkServer(HttpServer):
    """One of the providers that Anymail reaches."""

    adapter = "anymail"
    refusals = {
        Behaviour.THROTTLE: Reply(429, headers={"Retry-After": 1}),
        Behaviour.REFUSE: Reply(422, {"ErrorCode": 411, "Message": "Forbidden attachment type."}),
        Behaviour.DEAD: Reply(422, {"ErrorCode": 300, "Message": "Invalid 'To' address: 'ada@example.com'."}),
        Behaviour.CREDENTIALS: Reply(401, {"ErrorCode": 10, "Message": "Bad or missing API token."}),
        Behaviour.SERVER_ERROR: Reply(500),
    }

    @property
    def settings(self):
        return {
            "provider": "postmark",
            "options": {"server_token": "fake-token"},
            "endpoint": self.url,
        } | self.trust

    def answer_unscripted(self, request):
        if request.headers.get("x-postmark-server-token") != "fake-token":
            return self.refusals[Behaviour.CREDENTIALS]
        return None

    def read(self, request):
        to = request.json["To"]
        request.to, request.provider_id = parseaddr(to)[1], f"postmark-{self.calls}"
        return Reply(200, {"ErrorCode": 0, "Message": "OK", "MessageID": request.provider_id, "To": to})
