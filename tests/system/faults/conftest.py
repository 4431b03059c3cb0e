from tests.system.browser.conftest import _playwright_may_use_the_database, browser, new_page  # noqa: F401
