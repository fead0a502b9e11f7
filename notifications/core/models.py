from typing import Any

from django.db import models


class RootKey(models.Model):
    """A key from which data keys are derived, encrypted under one of TIDINGS_ENCRYPTION_KEYS."""

    id = models.SmallAutoField(primary_key=True)
    wrapped = models.BinaryField()


class Partition(models.Model):
    """One range of event numbers, for which every partitioned table has a partition."""

    index = models.IntegerField(primary_key=True)
    opened_at = models.DateTimeField()


def reference(to: str, **options: Any) -> Any:
    """A foreign key for a hot table: no trigger per row, no index of its own and no cascade."""
    return models.ForeignKey(
        to, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+", **options
    )
