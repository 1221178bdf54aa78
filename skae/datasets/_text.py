"""A file's bytes as text."""

import math
from pathlib import Path


def decode(path: Path, encoding: str | None) -> str:
    """Unicode shows which it is. A code page does not, so it has to be named."""
    import charset_normalizer

    content = path.read_bytes()
    text = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16"], threshold=math.inf, preemptive_behaviour=False
    ).best()
    # One study's files come from several programs, so the name is for those that show nothing.
    if encoding and (text is None or content.isascii()):
        try:
            return content.decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise ValueError(f"{path}: it cannot be read as {encoding} ({error}).") from error
    if text is None:
        raise ValueError(
            f"{path}: it is not text in UTF-8 or UTF-16. Name its encoding, such as cp1252 for "
            "Western European languages, cp1250 for Polish, cp1254 for Turkish, cp1256 for Urdu "
            "and Arabic or gbk for Chinese; or save it again as UTF-8."
        )
    return str(text)
