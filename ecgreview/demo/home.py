import hashlib
import os
from pathlib import Path

from annotations.errors import Refusal
from ecgreview.installation import home_folder


def use_demo_home(data: Path | None) -> None:
    """Point this process at the demo's own home, away from any real database, broker or address."""
    name = "demo"
    if data:
        if not (data / "ptbxl_database.csv").is_file():
            raise Refusal(f"{data} is not a copy of PTB-XL: it has no ptbxl_database.csv.")
        name += "-" + hashlib.sha256(os.fsencode(data.resolve())).hexdigest()[:8]
    os.environ.update(ECGREVIEW_HOME=str(home_folder() / name), ECGREVIEW_DEMO="true")
    for variable in ("DATABASE_URL", "REDIS_URL", "ECGREVIEW_URL", "ECGREVIEW_ALLOWED_HOSTS", "ECGREVIEW_SECRET_KEY"):
        os.environ.pop(variable, None)
