"""Who is calling, and how often they may."""

from django.conf import settings
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request
from rest_framework.throttling import UserRateThrottle

from annotations.accounts.models import Token, User
from annotations.accounts.tokens import use_token
from annotations.errors import Refusal


class TokenAuthentication(BaseAuthentication):
    """The only way in. A session's cookie opens nothing here, so no other site's page can call for its visitor."""

    def authenticate(self, request: Request) -> tuple[User, Token]:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise AuthenticationFailed("Send a token in the header “Authorization: Bearer TOKEN”.")
        try:
            token = use_token(secret.strip())
        except Refusal as refusal:
            raise AuthenticationFailed(str(refusal)) from None
        return token.user, token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class Throttle(UserRateThrottle):
    """By person, since anyone can make more tokens."""

    def get_rate(self) -> str:
        return f"{settings.API_REQUESTS_PER_MINUTE}/minute"


class TokenScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = TokenAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "A token from your account's page."}
