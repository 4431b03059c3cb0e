from tests.cli.test_study import add_model, statuses, text_study
from tests.model_server import ModelServer


def test_a_subset_is_previewed_tried_run_and_extended_without_its_identifiers(site):
    text_study(site, 2)
    site.start_worker()
    table, run = site.folder / "more.csv", ["run", "s", "--model", "m"]
    table.write_text("case_id,context,split\na,Dizzy.,test\nb,Mr John Smith fainted.,test\n")
    site.run("import", "cases", "s", table)
    subset = [*run, "--where", "split=test", "--temperature", "0.5"]
    with ModelServer(reply="yes") as server:
        add_model(site, server.url, "--input-price", 1000, "--output-price", 1000)
        planned = site.run(*subset, "--dry-run")
        assert ("Dizzy." in planned.stdout, server.requests) == (True, [])
        assert site.run(*subset, "--trial").stdout == "yes\n"

        # 150 tokens a call, at $1,000 a million.
        said = site.run(*subset, "--condition", "clean", "--condition", "cardiologist").stderr
        assert "m, clean: 1 call, about $0.15." in said
        assert "Withheld: 1 case with likely identifiers" in said
        assert statuses(site) == {"answered": 2, "withheld": 2}
        assert [request.body["temperature"] for request in server.requests] == [0.5] * 3

        site.run(*run, "--extend", "--no-screen")
        assert ["Smith" in request.text for request in server.requests] == [False, False, False, True]
        assert "cardiologist" in server.requests[-1].text
