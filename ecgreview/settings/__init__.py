"""Django settings. What differs between installations comes from the environment: docs/operations/deployment.md."""

from ecgreview.settings.base import *
from ecgreview.settings.signing_in import *
from ecgreview.settings.site import *
