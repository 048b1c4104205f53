import importlib
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
_TABLE = re.compile(r"(<!-- table: (\w+)\.(\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def regenerated(text: str) -> str:
    def fill(found: re.Match[str]) -> str:
        opening, module, function, closing = found.groups()
        return f"{opening}{getattr(importlib.import_module(f'benchmarks.page.{module}'), function)()}\n{closing}"

    return _TABLE.sub(fill, text)


if __name__ == "__main__":
    for page in pages():
        page.write_text(regenerated(page.read_text()))
