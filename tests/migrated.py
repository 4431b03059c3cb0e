"""An empty SQLite database with every migration applied. Migrating takes seconds, so it is done once and copied."""

import hashlib
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from tests.installation import installed
from tests.needs import ROOT

_CACHE = ROOT / ".migrated_cache"


def migrated_database():
    """It is made again whenever a migration, the list of apps or a pinned library changes."""
    packages = (ROOT / name for name in ("annotations", "ecgreview", "evaluations"))
    migrations = sorted(path for package in packages for path in package.glob("*/migrations/*.py"))
    sources = [*migrations, ROOT / "constraints.txt", ROOT / "ecgreview/settings/site.py"]
    database = _CACHE / f"{hashlib.sha256(b''.join(path.read_bytes() for path in sources)).hexdigest()}.sqlite3"
    _CACHE.mkdir(exist_ok=True)
    with FileLock(_CACHE / "lock"):
        if not database.exists():
            with TemporaryDirectory(dir=_CACHE) as folder, installed(Path(folder), team=False) as site:
                site.run("manage", "shell", "-c", "from django.db import connection; connection.close()")
                (site.folder / "home/ecgreview.sqlite3").rename(database)
    return database
