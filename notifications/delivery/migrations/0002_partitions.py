from django.db import migrations

from notifications.core.schema import partition_by_event, vacuum_as_queue


class Migration(migrations.Migration):
    dependencies = [("delivery", "0001_initial"), ("core", "0002_keys_and_numbers")]
    operations = [
        partition_by_event("delivery", "Attempt"),
        vacuum_as_queue("delivery_delivery"),
        vacuum_as_queue("delivery_digestmember"),
    ]
