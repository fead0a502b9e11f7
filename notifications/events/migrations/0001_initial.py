import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("catalog", "0002_immutable_versions"),
        ("tenants", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="EventSecret",
            fields=[
                ("event", models.BigIntegerField(primary_key=True, serialize=False)),
                ("keep_until", models.DateTimeField(help_text="And for as long as the event has live work.")),
                ("sealed", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Seed",
            fields=[
                ("key", models.UUIDField(primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name="EventKey",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "tenant", "external_id", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField()),
                (
                    "event",
                    models.BigIntegerField(
                        help_text="Null if the id was cancelled before it arrived.", null=True
                    ),
                ),
                (
                    "fingerprint",
                    models.BigIntegerField(
                        help_text="A keyed hash of the JSON, once it is accepted.", null=True
                    ),
                ),
                ("external_id", models.CharField(db_collation="C", max_length=255)),
                (
                    "tenant",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tenants.tenant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False, verbose_name="number")),
                ("received_at", models.DateTimeField()),
                ("occurred_at", models.DateTimeField()),
                ("send_at", models.DateTimeField(null=True)),
                ("expires_at", models.DateTimeField(null=True)),
                ("origin", models.SmallIntegerField()),
                ("status", models.SmallIntegerField()),
                (
                    "large",
                    models.BooleanField(db_default=False, help_text="Its audience put it in the bulk lane."),
                ),
                (
                    "reason",
                    models.CharField(
                        blank=True,
                        choices=[
                            (
                                "seed_only",
                                "It was sent as seed_only, or repeats the dedupe_key of one that was.",
                            ),
                            ("burst_limit", "Its type's burst limit had been reached."),
                            (
                                "no_recipients",
                                "Its audience was empty: nobody was named, subscribed or left after exclusions.",
                            ),
                            ("no_channels", "Its type has no channels, so it is only recorded."),
                            ("backfilled", "It was loaded as history by backfill."),
                            (
                                "routing_error",
                                "Routing it failed repeatedly; the worker's log has the cause.",
                            ),
                        ],
                        max_length=30,
                    ),
                ),
                ("external_id", models.CharField(db_collation="C", max_length=255, verbose_name="id")),
                ("correlation_id", models.CharField(db_collation="C", max_length=255, null=True)),
                ("source", models.TextField(help_text="Its place on a bus or in an outbox.", null=True)),
                ("payload", models.BinaryField(help_text="Sealed: what rendering and the policy need.")),
                ("audience", models.BinaryField(help_text="Sealed: what only routing needs.", null=True)),
                ("attachments", models.BinaryField(help_text="Sealed.", null=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tenants.tenant",
                    ),
                ),
                (
                    "type",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="catalog.notificationtype",
                        null=True,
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
                        null=True,
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("origin", 1)), fields=["tenant", "id"], name="events_listed"
                    ),
                    models.Index(
                        condition=models.Q(("origin", 1)), fields=["type", "id"], name="events_by_type"
                    ),
                    models.Index(
                        condition=models.Q(("correlation_id__isnull", False)),
                        fields=["correlation_id"],
                        name="events_by_correlation",
                    ),
                    models.Index(
                        condition=models.Q(("status__gt", 1)),
                        fields=["tenant", "status", "id"],
                        name="events_set_aside",
                    ),
                    models.Index(
                        condition=models.Q(("status", 2)), fields=["send_at"], name="events_scheduled"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="RoutingJob",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("event", models.BigIntegerField()),
                ("due_at", models.DateTimeField()),
                ("size", models.IntegerField(help_text="A guess at its recipients, to fill a batch by.")),
                ("lane", models.SmallIntegerField()),
                ("failures", models.SmallIntegerField(db_default=0)),
                (
                    "cursor",
                    models.BigIntegerField(help_text="The last recipient number that is done.", null=True),
                ),
                ("ceiling", models.BigIntegerField(null=True)),
                (
                    "span",
                    models.BigIntegerField(help_text="Of all the event's stretches at the start.", null=True),
                ),
                ("started_at", models.DateTimeField(help_text="Later subscribers are left out.", null=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tenants.tenant",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["lane", "tenant", "due_at"], name="jobs_to_claim"),
                    models.Index(fields=["event"], name="jobs_by_event"),
                ],
            },
        ),
    ]
