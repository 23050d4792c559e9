"""Lists whose recordings the bundled models learnt from: python -m pretraining.credits"""

import csv
from collections import Counter
from pathlib import Path

from pretraining.corpus import CORPUS

INTRODUCTION = """# Credits

The bundled models learnt from these recordings, which were cut, resampled, transposed and mixed.
The models hold no audio. They also learnt from notes rendered with two sound fonts under the MIT
licence: FluidR3 GM by Frank Wen, and MuseScore General by S. Christian Collins.

| Credit | Licence | Clips |
| --- | --- | --- |
"""

if __name__ == "__main__":
    with (CORPUS / "manifest.csv").open(encoding="utf-8") as file:
        used = (row for row in csv.DictReader(file) if row["split"] != "check")
        clips = Counter((row["credit"], row["licence"]) for row in used)
    rows = (f"| {who} | {terms} | {count} |\n" for (who, terms), count in sorted(clips.items()))
    path = Path(__file__).parents[1] / "models/CREDITS.md"
    path.write_text(INTRODUCTION + "".join(rows), encoding="utf-8")
