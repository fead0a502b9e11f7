from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from notifications.api.base import (
    MAX_BATCH,
    ApiView,
    batch_route,
    route,
)
from notifications.api.openapi import Problem
from notifications.api.problems import problem
from notifications.api.views.recipients import RecipientView
from notifications.core.errors import Refusal
from notifications.core.fields import BoundedList, Strict, parse, readable_id
from notifications.recipients.people import save_recipients
from notifications.recipients.shapes import RecipientRow
from notifications.tenants.models import Scope


class RecipientBatch(Strict):
    recipients = BoundedList(max_length=MAX_BATCH, help_text="Each as in PATCH, with its `id`.")


class RecipientResult(serializers.Serializer):
    id = serializers.CharField(allow_null=True)
    status = serializers.IntegerField()
    error = Problem(allow_null=True)


class RecipientResults(serializers.Serializer):
    items = RecipientResult(many=True)


_ROW, _BATCH = RecipientRow(), RecipientBatch()


class RecipientBatchView(ApiView):
    @route(Scope.SEND, "saveRecipients", body=RecipientBatch, responses=RecipientResults)
    def post(self, request: Request) -> Response:
        """A faulty row fails alone. Results come in the order of the rows."""
        rows, results = [], []
        for document in parse(_BATCH, request.data)["recipients"]:
            try:
                rows.append(parse(_ROW, document))
                results.append({"id": rows[-1]["id"], "status": 200, "error": None})
            except Refusal as refusal:
                results.append(
                    {"id": readable_id(document), "status": refusal.status, "error": problem(refusal)}
                )
        save_recipients(self.tenant.id, rows)
        return Response({"items": results})


# Modules are included by name, so this comes before the route for one recipient.
urlpatterns = [
    path("recipients/batch", batch_route(RecipientBatchView, RecipientView, "recipient_id")),
]
