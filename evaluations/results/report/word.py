"""A report's blocks as a Word file. All its looks are in named styles, so that authors can change them at once."""

import io
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import docx
from docx.enum.section import WD_ORIENT
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_COLOR_INDEX
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.oxml.xmlchemy import BaseOxmlElement
from docx.shared import Mm, Pt, RGBColor
from docx.table import _Cell
from docx.text.paragraph import Paragraph as WordParagraph

from evaluations.results.figures.journal import Artwork
from evaluations.results.report.document import (
    SIMULATED,
    Block,
    Flow,
    Heading,
    Paragraph,
    Quotation,
    Report,
    ReportFigure,
    ReportTable,
    Supplement,
    ToAdd,
)

_PAGE_MM, _MARGIN_MM = (210, 297), 20
_TALLEST_PICTURE_MM = 200
# A little over the page's room, since intervals are in smaller type than a table's needs are reckoned in.
_WIDEST_UPRIGHT_MM = 180
# At the size of a table's text: a digit, and the two margins of a cell.
_CHARACTER_MM, _PADDING_MM = 1.55, 2.6
_LONGEST_WORD, _LONGEST_LINE = 22, 60
_MOST_ROWS_KEPT_TOGETHER, _MOST_SUPPLEMENTARY_ROWS_KEPT_TOGETHER = 16, 7
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_FOOTNOTE = re.compile(r"\s(\[([a-z])\2*\])$")
_INTERVAL = re.compile(r"[−+\d.]+ to [−+\d.]+")
_SMALLER = 7 / 8
_RULE = 'w:val="single" w:sz="6" w:color="000000"'


class _Style(NamedTuple):
    size: float
    before: float = 0
    after: float = 0
    bold: bool = False
    font: str = "Arial"


_STYLES = {
    "Normal": _Style(10.5, 0, 7),
    "Title": _Style(20, 0, 8, True),
    "Heading 1": _Style(14, 16, 6, True),
    "Heading 2": _Style(11.5, 12, 4, True),
    "Heading 3": _Style(10.5, 10, 3, True),
    "Caption": _Style(9.5, 10, 4, True),
    "Header": _Style(8),
    "Footer": _Style(8),
    "Authors to add": _Style(10, 4, 7),
    "Legend": _Style(9.5, 0, 10),
    "Prompt": _Style(8.5, 0, 8, font="Courier New"),
    "Table text": _Style(8, 1.5, 1.5),
    "Table number": _Style(8, 1.5, 1.5),
    "Table note": _Style(8, 4, 12),
}


class WordFile:
    def __init__(self, report: Report, title: str, about: str, notes: Sequence[str] = ()) -> None:
        self.document = docx.Document()
        self._define_styles()
        self._ids = {name: self.document.styles[name].style_id for name in _STYLES}
        properties, page = self.document.core_properties, self.document.sections[0]
        properties.title, properties.author, properties.comments = _plain(title)[:255], "", ""
        properties.created = properties.modified = report.written_at
        properties.last_modified_by = ""
        page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(_MARGIN_MM)
        page.header_distance = page.footer_distance = Mm(_MARGIN_MM / 2)
        page.page_width, page.page_height = map(Mm, _PAGE_MM)
        self._landscape = False
        page.header.paragraphs[0].text = SIMULATED * report.simulated
        page.footer.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.RIGHT
        page.footer.paragraphs[0]._p.append(_xml("fldSimple", 'w:instr="PAGE"', "<w:r><w:t>1</w:t></w:r>"))
        self._add(title, "Title")
        self._add(about, "Legend")
        for note in notes:
            self._mark(f"[Note to the authors: {note}]")

    def _define_styles(self) -> None:
        styles = self.document.styles
        for name, wanted in _STYLES.items():
            if name not in styles:
                styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = styles["Normal"]
            style = styles[name]
            # The template's fonts are a theme's, which would override a name, and it has none for Chinese.
            for element in style.element.xpath(".//w:rFonts | .//w:pBdr"):
                element.getparent().remove(element)
            style.font.name, style.font.size, style.font.bold = wanted.font, Pt(wanted.size), wanted.bold
            style.element.rPr.rFonts.set(qn("w:eastAsia"), "SimSun")
            style.font.color.rgb = RGBColor(0, 0, 0)
            layout = style.paragraph_format
            layout.space_before, layout.space_after = Pt(wanted.before), Pt(wanted.after)
            layout.line_spacing = 1.15 if name == "Normal" else 1
        styles["Caption"].paragraph_format.keep_with_next = True
        styles["Table number"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT
        styles["Prompt"].paragraph_format.left_indent = Mm(5)

    def write(self, blocks: Sequence[Block], images: Mapping[str, Artwork]) -> bytes:
        """The main figures are files apart, so only their legends are here, after the main text."""
        legends = [block for block in blocks if isinstance(block, ReportFigure) and block.main]
        rest = [block for block in blocks if not (isinstance(block, ReportFigure) and block.main)]
        end = next((n for n, block in enumerate(rest) if isinstance(block, Supplement)), len(rest))
        ordered = [*rest[:end], *[Heading(text="Figure legends", level=2)] * bool(legends), *legends, *rest[end:]]
        for n, block in enumerate(ordered):
            # A heading goes on the page of what it heads.
            headed = next((each for each in ordered[n:] if not isinstance(each, Heading | Supplement)), block)
            turned = self._turn(isinstance(headed, ReportTable) and sum(_needs(headed)[0]) > _WIDEST_UPRIGHT_MM)
            match block:
                case Supplement():
                    self._add("Supplement", "Title").paragraph_format.page_break_before = not turned
                case Heading():
                    self._add(block.text, f"Heading {block.level - 1}")
                case Paragraph():
                    self._add(block.text, "Normal")
                case ToAdd():
                    self._mark(f"[Authors to add: {block.text}]")
                case Quotation():
                    self._add(block.title, "Caption")
                    self._add(block.text, "Prompt")
                case Flow():
                    self._table(block.as_table())
                case ReportTable():
                    self._table(block)
                case ReportFigure():
                    self._picture(block, None if block.main else images.get(block.label))
        self.document.save(file := io.BytesIO())
        return file.getvalue()

    def _mark(self, text: str) -> None:
        """For the authors, who delete it before they submit."""
        self._add(text, "Authors to add").runs[0].font.highlight_color = WD_COLOR_INDEX.YELLOW

    def _add(self, text: str, style: str) -> WordParagraph:
        return self.document.add_paragraph(_plain(text), style)

    def _turn(self, landscape: bool) -> bool:
        """Whether that began a new page."""
        if landscape == self._landscape:
            return False
        page, self._landscape = self.document.add_section(), landscape
        page.orientation = WD_ORIENT.LANDSCAPE if landscape else WD_ORIENT.PORTRAIT
        page.page_width, page.page_height = map(Mm, sorted(_PAGE_MM, reverse=landscape))
        return True

    def _picture(self, picture: ReportFigure, image: Artwork | None) -> None:
        self._add(f"{picture.label}. {picture.title}".strip(), "Caption")
        if image:
            scale = min(1, (_PAGE_MM[0] - 2 * _MARGIN_MM) / image.width_mm, _TALLEST_PICTURE_MM / image.height_mm)
            holder = self._add("", "Legend")
            holder.paragraph_format.keep_with_next = True
            shape = holder.add_run().add_picture(io.BytesIO(image.files["png"]), width=Mm(image.width_mm * scale))
            shape._inline.docPr.set("descr", _plain(picture.alt))
        self._add(picture.caption, "Legend")

    def _table(self, table: ReportTable) -> None:
        self._add(f"{table.label}. {table.title}" if table.label else table.title, "Caption")
        made = self.document.add_table(0, len(table.columns))
        made.autofit = False
        margins = '<w:left w:w="60" w:type="dxa"/><w:right w:w="60" w:type="dxa"/>'
        rules = f'<w:top {_RULE}/><w:bottom {_RULE}/><w:insideH w:val="single" w:sz="2" w:color="BBBBBB"/>'
        # Word refuses a file whose properties are out of the schema's order.
        made._tbl.tblPr.insert_element_before(_xml("tblBorders", "", rules), "w:tblLayout")
        made._tbl.tblPr.insert_element_before(_xml("tblCellMar", "", margins), "w:tblLook")
        room = _PAGE_MM[self._landscape] - 2 * _MARGIN_MM
        # The supplement's long tables take half the height with each interval beside its figure.
        beside = not table.main and sum(_needs(table, beside=True)[0]) <= room
        for column, width in zip(made.columns, _widths(table, room, beside), strict=True):
            column.width = Mm(width)
        most = _MOST_ROWS_KEPT_TOGETHER if table.main else _MOST_SUPPLEMENTARY_ROWS_KEPT_TOGETHER
        is_short = len(table.rows) <= most and sum(len(c) for r in table.rows for c in r) < 2500
        for n, texts in enumerate([table.columns, *table.rows]):
            row = made.add_row()
            row._tr.get_or_add_trPr().extend([_xml("cantSplit"), *([_xml("tblHeader")] if n == 0 else [])])
            keep = bool(table.note) if n == len(table.rows) else is_short or n == 0
            for place, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
                self._fill(cell, text, "Table text" if place < table.words else "Table number", n == 0, keep, beside)
        self._add(table.note, "Table note")

    def _fill(self, cell: _Cell, text: str, style: str, is_head: bool, keep_with_next: bool, beside: bool) -> None:
        paragraph = cell.paragraphs[0]
        paragraph._p.style = self._ids[style]  # By id, since finding a style by name would take most of the time.
        if keep_with_next:
            paragraph.paragraph_format.keep_with_next = True
        mark = _FOOTNOTE.search(text)
        first, rest = _parts(_plain(text[: mark.start()] if mark else text), beside)
        paragraph.add_run(first).bold = is_head or None
        if rest:
            paragraph.add_run(rest).font.size = Pt(7)
        if mark:
            paragraph.add_run(f" {mark[1]}").font.superscript = True
        if is_head:
            cell._tc.get_or_add_tcPr().extend(
                [_xml("tcBorders", "", f"<w:bottom {_RULE}/>"), _xml("vAlign", 'w:val="bottom"')]
            )


def _parts(text: str, beside: bool) -> tuple[str, str]:
    """A cell's first line, and what follows it in smaller type."""
    first, newline, rest = text.partition("\n")
    return first, f" ({rest})" if beside and _INTERVAL.fullmatch(rest) else newline + rest


def _needs(table: ReportTable, beside: bool = False) -> tuple[list[float], list[float]]:
    """Each column's width in millimetres: the least that splits no word or figure, and that which wraps nothing."""
    least, full = [], []
    for n, (head, *cells) in enumerate(zip(table.columns, *table.rows, strict=True)):
        lines = {line for cell in cells for line in cell.splitlines()}
        unbroken = {word for line in lines for word in line.split()}
        unbroken |= {line for line in lines if n >= table.words and len(line) <= 16 and not line[:1].isalpha()}
        split = (_parts(_FOOTNOTE.sub("", cell), beside) for cell in cells)
        joined = [_length(first) + _SMALLER * _length(rest) + 1 for first, rest in split if rest.startswith(" ")]
        longest = max(
            [1, *joined, *map(_length, unbroken), *(1.08 * _length(word) for word in re.split(r"\s|(?<=-)", head))]
        )
        widest = max([longest, *map(_length, lines), *map(_length, head.splitlines())])
        least.append(_PADDING_MM + _CHARACTER_MM * min(max(longest, widest / 5), _LONGEST_WORD))
        full.append(_PADDING_MM + _CHARACTER_MM * min(widest + 1, _LONGEST_LINE))
    return least, full


def _widths(table: ReportTable, room: float, beside: bool) -> list[float]:
    least, full = _needs(table, beside)
    if sum(least) >= room or sum(full) <= room:
        shares = least if sum(least) >= room else full
        return [share * room / sum(shares) for share in shares]
    spare = (room - sum(least)) / (sum(full) - sum(least))
    return [low + spare * (high - low) for low, high in zip(least, full, strict=True)]


def _length(text: str) -> float:
    """In digits. A Chinese character takes two."""
    return sum(0.55 if each in " .,:;/|ijlt()[]" else 1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def _plain(text: str) -> str:
    return _NOT_XML.sub(" ", text.replace("\r\n", "\n"))


def _xml(tag: str, attributes: str = "", inside: str = "") -> BaseOxmlElement:
    """For what the library has no call. It never holds a user's text."""
    return parse_xml(f"<w:{tag} {nsdecls('w')} {attributes}>{inside}</w:{tag}>")
