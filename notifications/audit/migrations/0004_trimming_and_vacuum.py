from django.db import migrations

from notifications.core.schema import vacuum_as_queue

_GUARD = "CREATE OR REPLACE TRIGGER append_only BEFORE {} ON audit_actionentry FOR EACH ROW EXECUTE FUNCTION refuse_change()"


class Migration(migrations.Migration):
    dependencies = [("audit", "0003_increments_and_indexes")]
    operations = [
        vacuum_as_queue("audit_increment"),
        # The action log is not partitioned, so retention must delete from it, and says first up to when.
        migrations.RunSQL(
            [
                "CREATE TRIGGER only_trimmed BEFORE DELETE ON audit_actionentry FOR EACH ROW "
                "WHEN ((OLD.at < nullif(current_setting('tidings.trim_before', true), '')::timestamptz) IS NOT TRUE) "
                "EXECUTE FUNCTION refuse_change()",
                _GUARD.format("UPDATE"),
            ],
            [_GUARD.format("UPDATE OR DELETE"), "DROP TRIGGER only_trimmed ON audit_actionentry"],
        ),
    ]
