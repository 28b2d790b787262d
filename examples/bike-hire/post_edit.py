"""Plays the translator in the tutorial: corrects a section's drafts from corrections.csv."""

import csv
import re
import sys
from pathlib import Path


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def post_edit(section: Path) -> None:
    known = read_rows(Path(__file__).with_name("corrections.csv"))
    corrections = {row["source"]: row["target"] for row in known}
    rows = read_rows(section)
    for row in rows:
        untagged = re.sub(r"</?tag[^>]*>", "", row["source"])
        if untagged in corrections:
            row.update(target=corrections[untagged], done="x")
    with section.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    post_edit(Path(sys.argv[1]))
