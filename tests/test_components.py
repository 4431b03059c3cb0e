from xml.etree import ElementTree

from django.template import Context, Template


def rendered(source, **context):
    return ElementTree.fromstring(Template(source).render(Context(context)).strip())


def test_a_table_has_a_caption_scoped_headings_and_a_box_that_the_keyboard_can_scroll():
    box = rendered('{% table "Case" "Reads"|numeric "Edit"|unseen caption="Cases" %}<tr><td>a</td></tr>{% endtable %}')
    assert (box.get("tabindex"), box.get("aria-label"), box.findtext("table/caption")) == ("0", "Cases", "Cases")
    case, reads, edit = box.findall("table/thead/tr/th[@scope='col']")
    assert (case.text, reads.get("class"), edit.findtext("span[@class='visually-hidden']")) == (
        "Case",
        "number",
        "Edit",
    )
    assert box.findtext("table/tbody/tr/td") == "a"


def test_a_table_without_headings_holds_its_own_sections():
    table = rendered('{% table caption="A" css_class="wide" scrolls=False %}<tbody/><tbody/>{% endtable %}')
    assert (table.get("class"), [part.tag for part in table]) == ("wide", ["caption", "tbody", "tbody"])


def test_text_stays_text_in_every_part_of_a_table():
    name = '<b>"x" & y</b>'
    box = rendered("{% table name name|numeric caption=name %}<tr><td>{{ name }}</td></tr>{% endtable %}", name=name)
    assert [box.get("aria-label"), *filter(str.strip, box.itertext())] == [name] * 5


def test_a_table_with_a_label_shows_its_caption():
    source = '{% table caption="Tasks" label=label scrolls=False %}<tbody/>{% endtable %}'
    captions = [rendered(source, label=label).find("caption") for label in ("Table 2", "", None)]
    assert [("".join(each.itertext()), each.get("class")) for each in captions] == [
        ("Table 2. Tasks", None),
        ("Tasks", None),
        ("Tasks", "visually-hidden"),
    ]
