import os

import environ

INSTALLED_APPS = ["shop", "tidings_client.outbox"]
DATABASES = {"default": environ.Env.db_url_config(os.environ["SHOP_DATABASE_URL"])}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
