import os

from ecgreview.settings import *  # noqa: F403
from ecgreview.settings import INSTALLED_APPS

INSTALLED_APPS.append("tests.backup.releases")
MIGRATION_MODULES = {"releases": f"tests.backup.releases.{os.environ['TEST_RELEASE']}"}
