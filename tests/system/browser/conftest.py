import pytest

from tests.system.browser.chromium import chromium


@pytest.fixture(scope="session")
def _playwright_may_use_the_database():
    # Playwright's synchronous API keeps an event loop running, which Django takes for asynchronous code.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        yield


@pytest.fixture(scope="module")
def browser(_playwright_may_use_the_database):
    with chromium() as launched:
        yield launched


@pytest.fixture
def new_page(browser):
    """Opens a page in a browser profile of its own. A script error or a breach of the CSP fails the test."""
    contexts, faults = [], []

    def opened(base_url):
        context = browser.new_context(base_url=base_url, viewport={"width": 1440, "height": 900})
        contexts.append(context)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        return context.new_page()

    yield opened
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def sign_in(live_server, client_of):
    def as_member(page, member):
        session = client_of(member).cookies["sessionid"].value
        page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])

    return as_member


@pytest.fixture
def page_of(live_server, new_page, sign_in):
    """The first page of a member who has signed in."""

    def signed_in(member):
        page = new_page(live_server.url)
        sign_in(page, member)
        page.goto("/")
        return page

    return signed_in
