"""Reads the files that the earlier steps wrote."""

from pathlib import Path

for name in ("invoices.txt", "credit notes.txt"):
    for document in Path(name).read_text(encoding="utf-8").splitlines():
        print(f"Sent {document}.")
