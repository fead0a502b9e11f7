from tests.providers.servers.http import HttpServer, Reply
from tests.providers.servers.scripted import Behaviour


class WebhookServer(HttpServer):
    """A receiver at any path under `url`. TIDINGS_WEBHOOK_ALLOW must hold 127.0.0.1."""

    adapter = "webhook"
    refusals = {
        Behaviour.THROTTLE: Reply(429, headers={"Retry-After": 1}),
        Behaviour.REFUSE: Reply(422),
        Behaviour.DEAD: Reply(410),
        Behaviour.CREDENTIALS: Reply(401),
        Behaviour.SERVER_ERROR: Reply(500),
    }

    @property
    def settings(self):
        return self.trust

    def read(self, request):
        request.to = self.url + request.target
        return Reply(200, b"ok")
