import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("catalog", "0002_immutable_versions"),
        ("recipients", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="InboxItem",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "recipient",
                        "created_at",
                        "event_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("created_at", models.DateTimeField()),
                ("event_id", models.BigIntegerField()),
                (
                    "group_key",
                    models.BigIntegerField(
                        help_text="A keyed hash of the type and its group_by values.", null=True
                    ),
                ),
                ("seen", models.BooleanField(db_default=False)),
                ("read", models.BooleanField(db_default=False)),
                ("archived", models.BooleanField(db_default=False)),
                (
                    "recipient",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="recipients.recipient",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="catalog.typeversion",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("archived", False), ("read", False)),
                        fields=["recipient", "created_at", "event_id"],
                        name="inbox_unread",
                    ),
                    models.Index(
                        condition=models.Q(("archived", True)),
                        fields=["recipient", "created_at", "event_id"],
                        name="inbox_archived",
                    ),
                ],
            },
        ),
    ]
