from notifications.channels.providers.anymail.adapter import AnymailAdapter

__all__ = ["AnymailAdapter"]
