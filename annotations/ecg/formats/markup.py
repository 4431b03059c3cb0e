"""XML as devices write it: any encoding, a wrong declaration, stray control characters, namespaces or none."""

import base64
import codecs
import re
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from annotations.ecg import limits
from annotations.ecg.formats.contents import Damaged
from annotations.errors import Refusal

_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*\?>")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufeff]")


def has_root(name: str, head: bytes) -> bool:
    if b"<" not in head[:100]:
        return False
    start = _decoded(head).lstrip()
    return start.startswith("<") and re.search(rf"<(\w{{1,20}}:)?{name}[\s>]", start) is not None


def parse(path: Path) -> Element:
    """The root element, with namespaces dropped from all tags. No entity is expanded and no DTD fetched."""
    limits.check_bytes(path.stat().st_size, limits.MAX_TEXT_BYTES)
    try:
        root: Element = ElementTree.fromstring(_DECLARATION.sub("", _decoded(path.read_bytes())))
    except DefusedXmlException:
        raise Refusal("The file defines XML entities, which are never expanded; export it without them.") from None
    except ParseError as error:
        raise Damaged(f"its XML breaks off or is malformed near line {error.position[0]}") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def attribute(element: Element, path: str, name: str) -> str:
    found = element.find(path)
    return "" if found is None else found.get(name, "").strip()


def number(written: str) -> float | None:
    """Exports follow the computer's language, so 4.88 may be written 4,88."""
    return float(written.replace(",", ".")) if written else None


def binary(written: str) -> bytes:
    return base64.b64decode("".join(written.split()), validate=True)


def _decoded(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, b"<\0")):
        encoding = "utf-16-le"
    elif data.startswith((codecs.BOM_UTF16_BE, b"\0<")):
        encoding = "utf-16-be"
    else:
        declared = re.match(rb"\s*<\?xml[^>]{0,100}encoding=[\"']([\w-]+)", data)
        # A file that claims UTF-16 and does not look it was converted by an editor.
        encoding = declared[1].decode() if declared and not declared[1].lower().startswith(b"utf") else "utf-8"
    try:
        return _CONTROL.sub("", data.decode(encoding, "replace"))
    except (LookupError, UnicodeError):
        return _CONTROL.sub("", data.decode("latin-1"))
