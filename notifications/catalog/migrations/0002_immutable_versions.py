from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("catalog", "0001_initial"), ("core", "0002_keys_and_numbers")]
    operations = [
        migrations.RunSQL(
            "CREATE TRIGGER immutable BEFORE UPDATE ON catalog_typeversion "
            "FOR EACH ROW EXECUTE FUNCTION refuse_change()",
            "DROP TRIGGER immutable ON catalog_typeversion",
        )
    ]
