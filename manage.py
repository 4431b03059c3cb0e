#!/usr/bin/env python
"""Django's management commands, for a checkout. An installation has `ecgreview manage`."""

import os
import sys

from django.core.management import execute_from_command_line

from annotations.errors import Refusal

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "ecgreview.settings")
    try:
        execute_from_command_line()
    except Refusal as refusal:
        sys.exit(f"Error: {refusal}")
