"""Django settings. Whatever differs between installations comes from the environment: see docs/deployment.md."""

import gc
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from csp.constants import NONE, SELF

from ecgreview.installation import home_folder, secret_key

# At Python's default of 700, the collector takes a sixth of a command's start.
gc.set_threshold(20_000)
django_stubs_ext.monkeypatch()
env = environ.Env()

HOME = home_folder()
HOME.mkdir(parents=True, exist_ok=True, mode=0o700)
SECRET_KEY = env.str("ECGREVIEW_SECRET_KEY", "") or secret_key(HOME)
DEBUG = env.bool("ECGREVIEW_DEBUG", False)
DEMO = env.bool("ECGREVIEW_DEMO", False)

# The wheel carries templates/ and static/ inside this package; a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

INSTALLED_APPS = [
    "ecgreview.home",
    "ecgreview.casebook",
    "ecgreview.builder",
    "ecgreview.imports",
    "evaluations.results",
    "evaluations.encoders",
    "evaluations.grading",
    "evaluations.runs",
    "annotations.reads",
    "annotations.cases",
    "annotations.studies",
    "annotations.accounts",
    "annotations.work",
    "allauth",
    "allauth.account",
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
    "django.middleware.security.SecurityMiddleware",
    "csp.middleware.CSPMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "ecgreview.middleware.NoStoreMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "ecgreview.middleware.RefusalMiddleware",
]
ROOT_URLCONF = "ecgreview.urls"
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
            ],
            "builtins": ["django.contrib.humanize.templatetags.humanize", "django.templatetags.static"],
        },
    }
]
FORM_RENDERER = "ecgreview.form_rendering.Renderer"
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000
TIME_ZONE = env.str("ECGREVIEW_TIME_ZONE", "UTC")
LANGUAGE_CODE = "en-gb"

# Data

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
if env.str("DATABASE_URL", ""):
    DATABASES = {"default": env.db_url("DATABASE_URL")}
else:
    DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": HOME / "ecgreview.sqlite3"}}
DATABASES["default"] |= {"CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # Immediate transactions queue for the write lock, where deferred ones would fail on upgrading to it.
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON",
    }
MEDIA_ROOT = HOME / "files"
STORAGES = {
    "default": {"BACKEND": "annotations.cases.storage.WholeFileStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 0

# Workers

REDIS_URL = env.str("REDIS_URL", "")
WORKER_THREADS = env.int("ECGREVIEW_WORKER_THREADS", 32)
ERRANDS = {  # By a run's purpose.
    "answering": "evaluations.runs.answering.Answering",
    "judging": "evaluations.grading.judge.errand.JudgeErrand",
}
WEB_PROCESSES = env.int("ECGREVIEW_WEB_PROCESSES", 2)
if REDIS_URL:  # Sign-in rate limits must be shared between web processes.
    CACHES = {"default": {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": REDIS_URL}}

# Signing in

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

# The browser

SITE_URL = env.str("ECGREVIEW_URL", "").rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("ECGREVIEW_ALLOWED_HOSTS", default=[])]
if SITE_URL:
    ALLOWED_HOSTS.append(urlsplit(SITE_URL).hostname)
    CSRF_TRUSTED_ORIGINS = [SITE_URL]
if SITE_URL.startswith("https://"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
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

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "filters": {"broker": {"()": "ecgreview.logs.ShortBrokerTrouble"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain", "filters": ["broker"]}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django": {"handlers": [], "level": "ERROR"}, "waitress.queue": {"level": "ERROR"}},
}
