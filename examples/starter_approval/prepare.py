"""Prepares one kind of document for one day."""

import json
import os
import sys
from pathlib import Path

kind, day = sys.argv[1:]
documents = [f"{kind} {day} no. {number}" for number in (1, 2, 3)]
Path(f"{kind}.txt").write_text("\n".join(documents), encoding="utf-8")
print(f"Prepared {len(documents)} {kind}.")

# The JSON in this file is the step's result.
Path(os.environ["AURORA_RESULT"]).write_text(json.dumps(len(documents)), encoding="utf-8")
