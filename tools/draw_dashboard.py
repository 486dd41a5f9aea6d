"""Run the demo and save its last picture as docs/dashboard.svg."""

import io
import re
from pathlib import Path

from rich.console import Console

from siftnode.cli.commands.demo import TITLE
from siftnode.cli.dashboard import Dashboard
from siftnode.demo import demo

PICTURE = Path(__file__).parents[1] / "docs" / "dashboard.svg"


def main() -> None:
    dashboard = Dashboard(TITLE)
    for message in demo():
        dashboard.take(message)
    console = Console(file=io.StringIO(), record=True, width=80, height=24)
    console.print(dashboard)
    # Without rich's web fonts, showing the picture fetches nothing.
    picture = re.sub(r"@font-face \{.*?\}", "", console.export_svg(title=TITLE), flags=re.DOTALL)
    PICTURE.write_text(picture, encoding="utf-8")


if __name__ == "__main__":
    main()
