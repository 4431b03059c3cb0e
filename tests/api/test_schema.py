from django.core.management import call_command


def test_the_schema_is_valid_and_comes_without_a_warning(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yaml")
    assert "/api/v1/studies/{study}/scores/" in (tmp_path / "schema.yaml").read_text()
