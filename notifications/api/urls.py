from pkgutil import iter_modules

from django.urls import include, path, re_path
from django.views.decorators.csrf import csrf_exempt

from notifications.api import views
from notifications.api.problems import unknown_route

urlpatterns = [
    *(path("", include(f"{views.__name__}.{area.name}")) for area in iter_modules(views.__path__)),
    re_path("", csrf_exempt(unknown_route)),
]
