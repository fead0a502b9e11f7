from notifications.channels.providers.guard import check_url
from notifications.channels.providers.webhook.adapter import WebhookAdapter
from notifications.channels.providers.webhook.signing import new_secret

__all__ = ["WebhookAdapter", "check_url", "new_secret"]
