"""Accounts and sessions."""

from ecgreview.settings.base import DEMO

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
ACCOUNT_ADAPTER = "annotations.accounts.adapter.ClosedSignupAdapter"
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
LOGIN_URL = "demo:welcome" if DEMO else "account_login"
LOGIN_REDIRECT_URL = "home:studies"
ACCOUNT_LOGOUT_REDIRECT_URL = LOGIN_URL
if DEMO:  # Cookies ignore the port, so a demo would otherwise sign people out of a real server on the same machine.
    SESSION_COOKIE_NAME = "demo-sessionid"
