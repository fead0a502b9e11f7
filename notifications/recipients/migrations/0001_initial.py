import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.functions.datetime
import django.db.models.functions.text
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("tenants", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Recipient",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("erased", models.BooleanField(db_default=False)),
                ("external_id", models.CharField(db_collation="C", max_length=255)),
                ("name", models.TextField(null=True)),
                ("email", models.TextField(db_collation="C", null=True)),
                ("phone", models.TextField(db_collation="C", null=True)),
                ("locale", models.TextField(null=True)),
                ("timezone", models.TextField(null=True)),
                ("data", models.JSONField(null=True)),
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
            name="OtherAddress",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("channel", models.SmallIntegerField()),
                ("address", models.TextField(db_collation="C")),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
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
            ],
        ),
        migrations.CreateModel(
            name="Engagement",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "entity", "recipient", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("entity", models.BigIntegerField()),
                ("at", models.DateTimeField()),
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
            ],
        ),
        migrations.CreateModel(
            name="Endpoint",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("format", models.CharField(max_length=10)),
                (
                    "sealed",
                    models.BinaryField(help_text="The URL, which can hold a token, and the signing secrets."),
                ),
                (
                    "categories",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(),
                        help_text="Only these; null for all.",
                        null=True,
                        size=None,
                    ),
                ),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("failing_since", models.DateTimeField(null=True)),
                ("disabled_reason", models.CharField(blank=True, max_length=20)),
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
                    "recipient",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="recipients.recipient",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Device",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("platform", models.CharField(choices=[("apns", "APNs"), ("fcm", "FCM")], max_length=8)),
                ("app", models.CharField(blank=True, max_length=255)),
                ("app_version", models.CharField(blank=True, db_default="", max_length=40)),
                ("token", models.TextField()),
                ("token_hash", models.BinaryField(help_text="Tokens can be too long to index.")),
                (
                    "categories",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(),
                        help_text="Only these; null for all.",
                        null=True,
                        size=None,
                    ),
                ),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("seen_at", models.DateTimeField(help_text="When it was last registered.")),
                ("retired_at", models.DateTimeField(null=True)),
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
                    "recipient",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="recipients.recipient",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Topic",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(db_collation="C", max_length=255)),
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
            name="Subscription",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "topic", "recipient", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("since", models.DateTimeField()),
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
                    "topic",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="recipients.topic",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TopTopic",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "topic", "recipient", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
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
                    "topic",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="recipients.topic",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="recipient",
            index=models.Index(
                condition=models.Q(("erased", False)), fields=["tenant", "id"], name="recipients_everyone"
            ),
        ),
        migrations.AddIndex(
            model_name="recipient",
            index=models.Index(
                django.db.models.functions.text.Lower("email"),
                condition=models.Q(("email__isnull", False)),
                name="recipients_by_email",
            ),
        ),
        migrations.AddIndex(
            model_name="recipient",
            index=models.Index(
                condition=models.Q(("phone__isnull", False)), fields=["phone"], name="recipients_by_phone"
            ),
        ),
        migrations.AddConstraint(
            model_name="recipient",
            constraint=models.UniqueConstraint(fields=("tenant", "external_id"), name="recipient_id_once"),
        ),
        migrations.AddIndex(
            model_name="otheraddress",
            index=models.Index(
                django.db.models.functions.text.Lower("address"), name="other_addresses_by_text"
            ),
        ),
        migrations.AddConstraint(
            model_name="otheraddress",
            constraint=models.UniqueConstraint(
                fields=("recipient", "channel", "address"), name="other_address_once"
            ),
        ),
        migrations.AddIndex(
            model_name="engagement",
            index=models.Index(fields=["at"], name="engagements_to_expire"),
        ),
        migrations.AddIndex(
            model_name="engagement",
            index=models.Index(fields=["recipient"], name="engagements_by_person"),
        ),
        migrations.AddIndex(
            model_name="endpoint",
            index=models.Index(fields=["recipient"], name="endpoints_by_person"),
        ),
        migrations.AddIndex(
            model_name="device",
            index=models.Index(fields=["recipient"], name="devices_by_person"),
        ),
        migrations.AddIndex(
            model_name="device",
            index=models.Index(fields=["seen_at"], name="devices_to_prune"),
        ),
        migrations.AddConstraint(
            model_name="device",
            constraint=models.UniqueConstraint(fields=("tenant", "token_hash"), name="device_has_one_owner"),
        ),
        migrations.AddConstraint(
            model_name="topic",
            constraint=models.UniqueConstraint(fields=("tenant", "key"), name="topic_key_once"),
        ),
        migrations.AddIndex(
            model_name="subscription",
            index=models.Index(fields=["recipient"], name="subscriptions_by_person"),
        ),
        migrations.AddIndex(
            model_name="toptopic",
            index=models.Index(fields=["recipient"], name="top_topics_by_person"),
        ),
    ]
