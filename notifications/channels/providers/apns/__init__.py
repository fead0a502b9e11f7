from notifications.channels.providers.apns.adapter import ApnsAdapter

__all__ = ["ApnsAdapter"]
