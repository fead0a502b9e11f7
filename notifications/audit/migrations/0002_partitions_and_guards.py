from django.db import migrations

from notifications.core.schema import append_only, partition_by_event


class Migration(migrations.Migration):
    dependencies = [("audit", "0001_initial"), ("core", "0002_keys_and_numbers")]
    operations = [
        migrations.RunSQL("CREATE SEQUENCE trail_sequence", "DROP SEQUENCE trail_sequence"),
        partition_by_event("audit", "TrailEntry", "first_event"),
        partition_by_event("audit", "StoredBody"),
        append_only("audit_trailentry"),
        append_only("audit_actionentry"),
    ]
