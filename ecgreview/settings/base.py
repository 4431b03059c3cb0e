"""What the other settings build on."""

import gc

import django_stubs_ext
import environ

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
SITE_URL = env.str("ECGREVIEW_URL", "").rstrip("/")
REDIS_URL = env.str("REDIS_URL", "")
