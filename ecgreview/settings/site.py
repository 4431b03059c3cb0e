"""Apps, middleware, templates, static files, addresses and the API."""

from pathlib import Path
from urllib.parse import urlsplit

from csp.constants import NONE, SELF

from ecgreview.settings.base import SITE_URL, env

# The wheel carries templates/ and static/ inside `ecgreview`; a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parent.parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

INSTALLED_APPS = [
    "ecgreview.backup",
    "ecgreview.api",
    "ecgreview.operations",
    "ecgreview.home",
    "ecgreview.imports",
    "evaluations.results",
    "evaluations.encoders",
    "evaluations.drafting",
    "evaluations.grading",
    "evaluations.clinicians",
    "evaluations.runs",
    "annotations.reads",
    "annotations.cases",
    "annotations.studies",
    "annotations.accounts",
    "annotations.work",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "django_htmx",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
]
MIDDLEWARE = [
    "ecgreview.operations.activity.RequestLogMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "csp.middleware.CSPMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "ecgreview.middleware.NoStoreMiddleware",
    "ecgreview.middleware.OutageMiddleware",  # Outside all that use the database.
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "ecgreview.middleware.RefusalMiddleware",
    "annotations.accounts.sessions.IdleMiddleware",
    "annotations.accounts.sessions.SecondFactorMiddleware",
]
ROOT_URLCONF = "ecgreview.urls"
ITEMS_CHANGED = "ecgreview.changes.handle"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "annotations.accounts.access.for_templates",
            ],
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
                "ecgreview.components",
                "ecgreview.navigation",
            ],
        },
    }
]
FORM_RENDERER = "ecgreview.components.Renderer"
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000
TIME_ZONE = env.str("ECGREVIEW_TIME_ZONE", "UTC")
LANGUAGE_CODE = "en-gb"
STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 0

# Which addresses the site answers at, and what it lets a browser do.
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("ECGREVIEW_ALLOWED_HOSTS", default=[])]
if SITE_URL:
    ALLOWED_HOSTS.append(urlsplit(SITE_URL).hostname)
    CSRF_TRUSTED_ORIGINS = [SITE_URL]
if SITE_URL.startswith("https://"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = urlsplit(SITE_URL).netloc
    SECURE_REDIRECT_EXEMPT = [r"^healthz$"]  # A container's check does not go through the proxy.
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = True
    # Preloading writes a whole domain into browsers for good, which only the domain's owner can agree to.
    SILENCED_SYSTEM_CHECKS = ["security.W021"]
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [NONE],
        "script-src": [SELF],
        "style-src": [SELF],
        "img-src": [SELF],
        "connect-src": [SELF],
        "form-action": [SELF],
        "base-uri": [NONE],
        "frame-ancestors": [NONE],
    }
}

# The REST API.
API_REQUESTS_PER_MINUTE = env.int("ECGREVIEW_API_REQUESTS_PER_MINUTE", 600)
API_TOKEN_DAYS = env.int("ECGREVIEW_API_TOKEN_DAYS", 365)
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["ecgreview.api.authentication.TokenAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_THROTTLE_CLASSES": ["ecgreview.api.authentication.Throttle"],
    "DEFAULT_PARSER_CLASSES": ["ecgreview.api.inputs.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "ecgreview.api.errors.as_json",
    "UNICODE_JSON": False,  # An error may quote a lone surrogate, which UTF-8 cannot hold.
}
SPECTACULAR_SETTINGS = {
    "TITLE": "ecgreview API",
    "VERSION": "1",
    "DESCRIPTION": (
        "A token acts as its owner, with the same roles and the same blinding as on the pages. "
        "To read a list, follow `next` until it is null. A filter may be given several times, for any of the values."
    ),
    "TAGS": [{"name": name} for name in ("Studies", "Cases", "Imports", "Runs", "Answers", "Results")],
    "DISABLE_DOCSTRING_DESCRIPTIONS": True,
    "SORT_OPERATIONS": False,
    "SORT_OPERATION_PARAMETERS": False,
    "POSTPROCESSING_HOOKS": [],  # Choices stay beside their fields.
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
}
