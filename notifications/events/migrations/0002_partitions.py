from django.db import migrations

from notifications.core.schema import partition_by_event, vacuum_as_queue


class Migration(migrations.Migration):
    dependencies = [("events", "0001_initial"), ("core", "0002_keys_and_numbers")]
    operations = [
        partition_by_event("events", "Event", "id"),
        vacuum_as_queue("events_routingjob"),
        vacuum_as_queue("events_eventsecret"),
    ]
