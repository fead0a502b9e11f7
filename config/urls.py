from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerView

from notifications.operations import health

urlpatterns = [
    path("v1/", include("notifications.api.urls")),
    path("u/", include("notifications.preferences.urls")),
    path("healthz", health.alive),
    path("readyz", health.ready),
    path("openapi.json", SpectacularJSONAPIView.as_view(), name="schema"),
    path("docs", SpectacularSwaggerView.as_view(url_name="schema")),
    path("admin/", admin.site.urls),
    path("", RedirectView.as_view(url="/admin/")),
]

handler500 = "notifications.api.problems.server_error"
