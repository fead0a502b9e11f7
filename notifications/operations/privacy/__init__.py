"""A person's rights over their data, and the auditor's exports."""

from notifications.operations.privacy.erasure import erase_by_id, erase_person
from notifications.operations.privacy.export import export_person
from notifications.operations.privacy.spreadsheets import actions_csv, trail_csv

__all__ = ["actions_csv", "erase_by_id", "erase_person", "export_person", "trail_csv"]
