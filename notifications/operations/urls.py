from django.urls import path

from notifications.operations import health

urlpatterns = [path("healthz", health.alive), path("readyz", health.ready)]
