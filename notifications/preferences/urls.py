from django.urls import path, re_path

from notifications.preferences import views

app_name = "preferences"

urlpatterns = [
    path("<str:token>/preferences", views.preferences, name="page"),
    path("<str:token>/confirm", views.confirm, name="confirm"),
    # A link copied from a plain-text email may take the punctuation after it along.
    re_path(r"^(?P<token>\w+)\W*$", views.landing),
    re_path("", views.damaged),
]
