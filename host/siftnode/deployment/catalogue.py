"""The folder that recordings are added to, and its manifest."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

from siftcore.inference import RESERVED_LABELS
from siftnode.errors import SiftnodeError
from siftnode.files import PathLike, check_writable, replacing
from siftnode.recordings import ReadOptions, read_dataset
from siftnode.recordings.datasets import NoRecordingsError
from siftnode.recordings.decoding import open_text
from siftnode.recordings.manifests import MANIFEST, find_headings, read_manifest

Cells = Mapping[str, object]

_OUR_COLUMNS = ("file", "label", "rate", "counts_per_g", "run", "sensor", "range_g")
_FORMULA = re.compile(r"[=@]|[+-](?![\d.]+\w*$)")
_LONGEST_TEXT = 100


def check_words(label: str, conditions: Mapping[str, str]) -> None:
    if label.casefold() in RESERVED_LABELS:
        raise SiftnodeError(
            f"{label!r} is a verdict that a node gives by itself: use another label"
        )
    for text in (label, *conditions, *conditions.values()):
        if not (0 < len(text) <= _LONGEST_TEXT and text.isprintable() and text == text.strip()):
            raise SiftnodeError(
                f"{text!r} cannot be a label or condition: "
                f"give 1 to {_LONGEST_TEXT} printable characters, with no space around them"
            )
        if _FORMULA.match(text):
            raise SiftnodeError(f"a spreadsheet would run {text!r}: begin it with a letter")
    for name in conditions:
        if "_".join(name.casefold().replace("-", " ").split()) in _OUR_COLUMNS:
            raise SiftnodeError(f"record fills in {name!r} itself: give the condition another name")


class Catalogue:
    """Adds one run to a data set. It changes nothing that is there, but for adding columns."""

    def __init__(self, folder: PathLike, label: str) -> None:
        self._folder = Path(folder)
        if self._folder.is_file():
            raise SiftnodeError(f"{folder} is a file: give a folder for the recordings")
        manifests = (path for path in self._folder.glob("*") if path.name.casefold() == MANIFEST)
        self.manifest = next(manifests, self._folder / MANIFEST)
        if self._folder.exists():
            check_writable(self.manifest)
        self._unlisted = [] if self.manifest.exists() else self._label_folders()
        rows = read_manifest(self.manifest) if self.manifest.exists() else []
        labels = [str(cells["label"]) for cells in (*self._unlisted, *(row.cells for row in rows))]
        self.label = next((old for old in labels if old.casefold() == label.casefold()), label)
        """As the data set spells it, for `train` refuses two spellings."""
        self._subfolder = self._folder / re.sub(r"[^\w-]", "_", self.label)
        runs = [row.cells.get("run", "") for row in rows]
        last = max((int(run) for run in runs if run.isdecimal()), default=0)
        self.run = next(
            run for run in count(last + 1) if not any(self._subfolder.glob(f"run{run}[.-]*"))
        )

    def _label_folders(self) -> list[Cells]:
        """A new manifest would hide from `train` the recordings that it did not list."""
        try:
            entries = read_dataset(self._folder, ReadOptions()) if self._folder.exists() else []
        except NoRecordingsError:
            entries = []
        return [{"file": self._name(Path(entry.path)), "label": entry.label} for entry in entries]

    def _name(self, path: Path) -> str:
        return path.relative_to(self._folder).as_posix()

    def path(self, burst: int) -> Path:
        self._subfolder.mkdir(parents=True, exist_ok=True)
        return self._subfolder / f"run{self.run}{f'-{burst}' if burst > 1 else ''}.csv"

    def add(self, paths: Sequence[Path], cells: Cells) -> None:
        rows = [*self._unlisted, *({"file": self._name(path), **cells} for path in paths)]
        lines = ["file,label\n"]
        if self.manifest.exists():
            with open_text(self.manifest, self.manifest.stat().st_size) as text:
                lines = text.readlines()
        start, delimiter, columns = find_headings(lines)
        new = [name for name in cells if name not in columns]

        def line(values: Sequence[object]) -> str:
            text = io.StringIO()
            csv.writer(text, delimiter=delimiter, lineterminator="\n").writerow(values)
            return text.getvalue()

        lines = [each.rstrip("\r\n") + "\n" for each in lines]
        if new:
            lines[start] = lines[start][:-1] + delimiter + line(new)
        lines += [line([row.get(name, "") for name in columns + new]) for row in rows]
        with replacing(self.manifest) as draft:
            # Without a byte-order mark, Excel misreads all but ASCII.
            whole = "".join(lines)
            draft.write_text(whole, "ascii" if whole.isascii() else "utf-8-sig")
