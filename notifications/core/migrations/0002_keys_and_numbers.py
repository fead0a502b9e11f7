import os
from typing import Any

from django.db import migrations

from notifications.core.crypto import wrap


def create_root_key(apps: Any, editor: Any) -> None:
    apps.get_model("core", "RootKey").objects.create(wrapped=wrap(os.urandom(32)))
    # The id 1 is relied on, and a failed first attempt would have used it up.
    apps.get_model("core", "RootKey").objects.update(id=1)


class Migration(migrations.Migration):
    dependencies = [("core", "0001_initial")]
    operations = [
        migrations.RunPython(create_root_key, migrations.RunPython.noop),
        migrations.RunSQL("CREATE SEQUENCE event_number", "DROP SEQUENCE event_number"),
        migrations.RunSQL(
            [
                "CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS "
                "$$ BEGIN RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' is append-only'; END $$"
            ],
            "DROP FUNCTION refuse_change",
        ),
    ]
