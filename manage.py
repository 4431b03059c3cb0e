#!/usr/bin/env python
"""Django's management commands, for a checkout. An installation has `ecgreview manage`."""

import os

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "ecgreview.settings")
    execute_from_command_line()
