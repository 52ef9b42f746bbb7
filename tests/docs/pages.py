"""The manual's pages, parsed."""
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
TUTORIAL = ROOT / "docs" / "tutorial.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]


@dataclass(frozen=True)
class Block:
    page: Path
    line: int  # Of its first line of text, from 1.
    info: str  # What follows the opening fence. Empty for an indented block.
    text: str

    def __str__(self) -> str:
        return f"{self.page.relative_to(ROOT)}:{self.line}"

    def file_name(self) -> str | None:
        """In the tutorial, a block of C++ is the file that its first line names."""
        first = self.text.partition("\n")[0]
        is_file = self.page == TUTORIAL and self.info == "cpp" and first.endswith((".cpp", ".hpp"))
        return first.removeprefix("// ") if is_file else None


def tokens_of(page: Path) -> list[Token]:
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def blocks_of(page: Path) -> list[Block]:
    return [
        Block(page, token.map[0] + (2 if token.type == "fence" else 1), token.info, token.content)
        for token in tokens_of(page)
        if token.type in ("fence", "code_block") and token.map
    ]


def verdict(problems: list[str]) -> int:
    for problem in problems:
        print(problem)
    return 1 if problems else 0
