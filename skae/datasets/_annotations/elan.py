"""ELAN's files, by the schema of the EAF format.

https://www.mpi.nl/tools/elan/EAFv3.0.xsd
"""

import math
import mimetypes
import os
from collections import Counter
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from skae.datasets._annotations.tier import Annotation, Link, Mark, Tier

#: Python's own list differs between systems, and may lack these.
_MEDIA_TYPES = {
    ".wav": "audio/x-wav",
    ".mp3": "audio/mpeg",
    ".m4a": "audio/mp4",
    ".flac": "audio/flac",
}


def read(path: Path, encoding: str | None) -> list[Annotation]:
    """Every tier, in ELAN's own time. XML names its own encoding."""
    try:
        root = ElementTree.parse(path).getroot()
        if root.tag != "ANNOTATION_DOCUMENT":
            raise ValueError(f"its root is {root.tag}")
        annotation = Annotation(path, _tiers(root), path.stem, _links(root))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise ValueError(f"{path}: it is damaged, or not an ELAN file ({error}).") from error
    for header in root.iterfind("HEADER[@TIME_UNITS]"):
        if (unit := header.get("TIME_UNITS")) != "milliseconds":
            raise ValueError(f"{path}: its times are in {unit}, and only milliseconds are read.")
    return [annotation]


def write(tiers: list[Tier], recording: Path, seconds: float, path: Path) -> str:
    from pympi.Elan import Eaf, to_adocument

    document = Eaf(author="skae")
    document.adocument["DATE"] = datetime.now().astimezone().isoformat(timespec="seconds")
    document.remove_tier("default")
    document.header.update(MEDIA_FILE="", TIME_UNITS="milliseconds")
    relative = None
    with suppress(ValueError):  # on another drive
        relative = "./" + Path(os.path.relpath(recording, path.absolute().parent)).as_posix()
    kind = _MEDIA_TYPES.get(recording.suffix.lower()) or mimetypes.guess_type(recording)[0]
    document.add_linked_file(unquote(recording.absolute().as_uri()), relative, kind or "unknown")
    for tier in tiers:
        document.add_tier(tier.name)
        for start, end, text, *_ in tier.marks:
            first = round(1000 * start)
            document.add_annotation(tier.name, first, max(round(1000 * end), first + 1), text)
    text = ElementTree.tostring(to_adocument(document), encoding="unicode")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}'


def _links(root: Element) -> list[Link]:
    """The linked files, sound first, without the folders of another computer."""
    media = root.findall("HEADER/MEDIA_DESCRIPTOR")
    return [
        Link(
            unquote(file.get("MEDIA_URL", "")).replace("\\", "/").rpartition("/")[2],
            int(file.get("TIME_ORIGIN", 0)) / 1000,
        )
        for file in sorted(media, key=lambda file: "audio" not in file.get("MIME_TYPE", ""))
    ]


def _tiers(root: Element) -> list[Tier]:
    tiers = {tier.attrib["TIER_ID"]: tier for tier in root.iterfind("TIER")}
    slots = {
        slot.attrib["TIME_SLOT_ID"]: float(slot.get("TIME_VALUE", math.nan)) / 1000
        for slot in root.iterfind("TIME_ORDER/TIME_SLOT")
    }
    members = {tier: tier.findall("ANNOTATION/*") for tier in root.iterfind("TIER")}
    by_id = {x.attrib["ANNOTATION_ID"]: x for found in members.values() for x in found}
    # An annotation that refers to another has that one's times, unless several divide it.
    n_parts: dict[Element, int] = {}
    for found in members.values():
        parents = Counter(x.get("ANNOTATION_REF") for x in found)
        n_parts |= {x: parents[x.get("ANNOTATION_REF")] for x in found}

    def mark(element: Element) -> Mark:
        *referring, aligned = _lineage(element, "ANNOTATION_REF", by_id)
        start, end = (slots[aligned.attrib[f"TIME_SLOT_REF{n}"]] for n in (1, 2))
        text = element.findtext("ANNOTATION_VALUE", "").strip()
        if math.isnan(start + end):
            return Mark(start, end, text, f"{text!r} is not aligned in time")
        if any(n_parts[x] > 1 for x in referring):
            fault = f"{text!r} shares this stretch with other labels, having no times of its own"
            return Mark(start, end, text, fault)
        return Mark(start, end, text)

    def participant(tier: Element) -> str:
        names = (x.get("PARTICIPANT", "").strip() for x in _lineage(tier, "PARENT_REF", tiers))
        return next(filter(None, names), "")

    return [Tier(x.attrib["TIER_ID"], list(map(mark, members[x])), participant(x)) for x in members]


def _lineage(element: Element, reference: str, by_id: dict[str, Element]) -> list[Element]:
    """An element, the one that it refers to, and so on."""
    found = [element]
    while (parent := by_id.get(found[-1].get(reference, ""))) is not None and parent not in found:
        found.append(parent)
    return found
