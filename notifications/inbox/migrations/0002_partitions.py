from django.db import migrations

from notifications.core.schema import partition_by_event


class Migration(migrations.Migration):
    dependencies = [("inbox", "0001_initial"), ("core", "0002_keys_and_numbers")]
    operations = [
        partition_by_event("inbox", "InboxItem"),
    ]
