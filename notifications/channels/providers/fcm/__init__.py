from notifications.channels.providers.fcm.adapter import FcmAdapter

__all__ = ["FcmAdapter"]
