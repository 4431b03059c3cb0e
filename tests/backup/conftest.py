from tests.system.conftest import laptop, migrated, migrated_laptop, migrated_team, site  # noqa: F401
