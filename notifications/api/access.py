"""Who is calling, and whether they may."""

from dataclasses import dataclass
from typing import Any

from rest_framework import exceptions
from rest_framework.authentication import BaseAuthentication
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from notifications.audit.actions import Actor, ActorKind
from notifications.tenants.keys import authenticate
from notifications.tenants.models import Tenant


@dataclass(frozen=True, slots=True)
class Caller:
    tenant: Tenant
    scopes: list[str]
    actor: Actor


def bearer_token(request: Request) -> str:
    scheme, _, token = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    if scheme.lower() != "bearer" or not token.strip():
        raise exceptions.NotAuthenticated("Send the header 'Authorization: Bearer <key>'.")
    return token.strip()


class KeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Caller]:
        key = authenticate(bearer_token(request))
        if key is None:
            raise exceptions.AuthenticationFailed("This key is unknown or revoked.")
        return None, Caller(key.tenant, key.scopes, Actor(ActorKind.API_KEY, key.id))

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class HasScope(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        scope = view.required_scope()
        if scope not in view.caller.scopes:
            raise exceptions.PermissionDenied(f"This needs the scope '{scope}'.")
        return True
