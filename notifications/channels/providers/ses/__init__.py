from notifications.channels.providers.ses.adapter import SesAdapter

__all__ = ["SesAdapter"]
