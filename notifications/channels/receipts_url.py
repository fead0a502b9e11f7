"""Where a provider reports to us. It has no API key, so the URL names the account by an id of our making."""

from django.conf import settings

from notifications.channels.accounts import deployment_account
from notifications.channels.models import ProviderAccount
from notifications.core.errors import NotFound
from notifications.core.ids import PublicIds

_ids = PublicIds("account")


def receipts_url(account: ProviderAccount) -> str:
    return f"{settings.TIDINGS_URL}/v1/providers/{_ids.encode(account.id, 0)}/receipts"


def account_at(public_id: str) -> ProviderAccount:
    number, _ = _ids.decode(public_id) or (0, 0)
    account = ProviderAccount.objects.filter(id=number, deleted_at=None).first()
    if account and account.tenant_id is None:  # The environment may have changed or dropped it.
        account = deployment_account(account.name)
    if account is None:
        raise NotFound("No account has this URL; its `receipts_url` is in GET /v1/providers.")
    return account
