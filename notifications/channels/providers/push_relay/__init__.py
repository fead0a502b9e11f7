from notifications.channels.providers.push_relay.adapter import PushRelayAdapter

__all__ = ["PushRelayAdapter"]
