"""Migration operations for what Django's models cannot say."""

from typing import Any

from django.db import migrations, models

from notifications.core import partitions


def partition_by_event(app: str, model_name: str, column: str = "event_id") -> migrations.RunPython:
    """Replaces a table that the previous migration created with a partitioned one."""

    def forwards(apps: Any, editor: Any) -> None:
        model = apps.get_model(app, model_name)
        table = model._meta.db_table
        definition, parameters = editor.table_sql(model)
        editor.execute(f"DROP TABLE {table}")
        editor.execute(f"{definition} PARTITION BY RANGE ({column})", parameters or None)
        editor.execute(f"COMMENT ON TABLE {table} IS %s", [partitions.MARK])
        for field in model._meta.concrete_fields:
            if isinstance(field, models.BinaryField):  # Ciphertext does not compress.
                editor.execute(f"ALTER TABLE {table} ALTER {field.column} SET STORAGE EXTERNAL")
        for index in model._meta.indexes:
            editor.add_index(model, index)
        for partition in apps.get_model("core", "Partition").objects.all():
            partitions.attach(table, partition.index)

    return migrations.RunPython(forwards, migrations.RunPython.noop)


def vacuum_as_queue(table: str) -> migrations.RunSQL:
    """A queue's dead rows slow each claim, whatever the table's size; truncating it would lock it."""
    return migrations.RunSQL(
        f"ALTER TABLE {table} SET (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000, "
        "autovacuum_vacuum_cost_delay = 0, vacuum_truncate = off)",
        migrations.RunSQL.noop,
    )


def append_only(table: str) -> migrations.RunSQL:
    return migrations.RunSQL(
        [
            f"CREATE TRIGGER append_only BEFORE UPDATE OR DELETE ON {table} "
            "FOR EACH ROW EXECUTE FUNCTION refuse_change()",
            f"CREATE TRIGGER never_emptied BEFORE TRUNCATE ON {table} EXECUTE FUNCTION refuse_change()",
        ],
        [f"DROP TRIGGER append_only ON {table}", f"DROP TRIGGER never_emptied ON {table}"],
    )
