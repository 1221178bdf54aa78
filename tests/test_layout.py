"""A private module is imported only from inside its folder. import-linter checks the layers."""

import ast
from pathlib import Path

import skae

ROOT = Path(skae.__file__).parent


def imports(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def reaches_in(folder, name):
    """Whether a module in `folder` that imports `name` passes a private name from outside."""
    parts = name.split(".")
    return parts[0] == "skae" and any(
        part.startswith("_") and not part.endswith("__") and tuple(parts[:at]) != folder[:at]
        for at, part in enumerate(parts)
    )


def test_no_folder_reaches_into_anothers_private_modules():
    assert reaches_in(("skae", "cli"), "skae.audio._io.load.RATE")
    assert not reaches_in(("skae", "audio", "_descriptors"), "skae.audio._io.load.RATE")
    breaches = [
        f"{file.relative_to(ROOT)} imports {name}"
        for file in ROOT.rglob("*.py")
        for name in imports(file)
        if reaches_in(file.parent.relative_to(ROOT.parent).parts, name)
    ]
    assert not breaches, "\n".join(breaches)
