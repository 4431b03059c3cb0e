import pytest
from django.urls import reverse

from annotations.accounts.models import User
from ecgreview.demo.population import add_accounts


@pytest.mark.parametrize(
    ("demo", "address", "status"), [(True, "127.0.0.1", 302), (True, "192.0.2.1", 404), (False, "127.0.0.1", 404)]
)
def test_one_click_signs_in_only_in_the_demo_and_only_on_loopback(client, study, settings, demo, address, status):
    add_accounts(study)
    settings.DEMO = demo
    assert client.post(reverse("demo:welcome"), {"account": "lead"}, REMOTE_ADDR=address).status_code == status
    assert not any(user.has_usable_password() for user in User.objects.all())
