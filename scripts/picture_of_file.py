"""Draw the demo clip with `classify --plot`, for the manual.

Run: python scripts/picture_of_file.py
"""

import subprocess
import sys
from pathlib import Path

from dlsm_live.demo import CLIP

PICTURE = Path(__file__).parents[1] / "docs" / "classify-plot.png"

if __name__ == "__main__":
    program = [sys.executable, "-m", "dlsm_live"]
    subprocess.run([*program, "classify", str(CLIP), "--plot", str(PICTURE)], check=True)
