import pytest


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
