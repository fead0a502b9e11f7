from django.apps import AppConfig


class OutboxConfig(AppConfig):
    name = "tidings_client.outbox"
    label = "tidings_outbox"
