from notifications.channels.providers.smtp.adapter import SmtpAdapter
from notifications.channels.providers.smtp.settings import settings_from_url

__all__ = ["SmtpAdapter", "settings_from_url"]
