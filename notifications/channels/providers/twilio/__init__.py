from notifications.channels.providers.twilio.adapter import TwilioAdapter

__all__ = ["TwilioAdapter"]
