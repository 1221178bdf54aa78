"""Running the command line, and a sheet to run it on."""

from pathlib import Path

import pandas as pd
from click.testing import CliRunner

from skae.cli import main

MARKUP, FORMULA = "<img src=x onerror=document.title='run'>", "=1+1"
MODEL = Path(__file__).parent / "persistence/stored/format-1/acoustic.skae"


def run(*arguments, code=0):
    result = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def write_sheet(corpus, folder):
    """Eight speakers, with text that a page or a spreadsheet might run, and one bad file."""
    table = corpus.table[corpus.table["speaker"].str[1:] <= "04"]
    table = table.replace({"label": {"sad": MARKUP, "happy": FORMULA}})
    (folder / "<b>bad.wav").write_text("not audio")
    bad = pd.DataFrame([["<b>bad.wav", "angry", "A01", "A"]], columns=table.columns)
    pd.concat([table, bad]).to_csv(folder / "sheet.csv", index=False)
    return folder / "sheet.csv"
