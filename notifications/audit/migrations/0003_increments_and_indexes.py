import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0002_partitions_and_guards"),
        ("tenants", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Increment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField()),
                ("value", models.BigIntegerField()),
                ("measure", models.SmallIntegerField()),
                (
                    "labels",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), size=None),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="actionentry",
            index=models.Index(
                models.F("detail__address_hash"),
                condition=models.Q(("action__in", ("suppression.added", "suppression.lifted"))),
                name="actions_by_address",
            ),
        ),
        migrations.AddIndex(
            model_name="actionentry",
            index=models.Index(
                condition=models.Q(
                    (
                        "action__in",
                        (
                            "preferences.changed",
                            "suppression.added",
                            "suppression.lifted",
                            "recipient.erased",
                        ),
                    ),
                    _negated=True,
                ),
                fields=["at"],
                name="actions_to_expire",
            ),
        ),
        migrations.AddIndex(
            model_name="actionentry",
            index=models.Index(
                condition=models.Q(("actor_kind", 4)), fields=["tenant", "at"], name="actions_by_staff"
            ),
        ),
        migrations.AddField(
            model_name="increment",
            name="tenant",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="tenants.tenant",
            ),
        ),
    ]
