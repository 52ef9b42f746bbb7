"""samples_test.py COMPILER [OPTION...]: compiles every block of C++ in the manual.

A block with includes and a main is compiled alone. The tutorial's files are left to its own test. The rest are
fragments, which go into the places that samples.cpp.in has for them.
"""
import re
import subprocess
import sys
from pathlib import Path

from pages import PAGES, Block, blocks_of, verdict

CONTEXT = Path(__file__).with_name("samples.cpp.in")
PLACE = re.compile(r"\s*@ (\S+) (.+)")
# So that C++ cannot slip through under another name, or under none.
LANGUAGES = {"cpp", "cmake", "console", "ini", "json", "mermaid", "scala", "sh", "sh elsewhere", "text", "xml", "yaml"}

Position = tuple[Block, int]  # A line of a block, from 0.


def is_program(block: Block) -> bool:
    return block.text.startswith("#include") and "int main(" in block.text


def numbered(file: Path, line: int, text: str) -> str:
    """Errors then name the page's own line."""
    return f'#line {line} "{file}"\n{text}\n'


def lines_starting(fragments: list[Block], page: str, text: str) -> list[Position]:
    return [
        (block, block.text.count("\n", 0, match.start()))
        for block in fragments
        if block.page.name == page
        for match in re.finditer("^" + re.escape(text.replace("\\n", "\n")), block.text, re.MULTILINE)
    ]


def unit_of(fragments: list[Block], problems: list[str]) -> str:
    context = CONTEXT.read_text().splitlines()
    starts: dict[Position, int] = {}  # And the line of the context that each takes.
    for index, text in enumerate(context):
        if place := PLACE.fullmatch(text):
            found = lines_starting(fragments, place[1], place[2])
            if len(found) == 1:
                starts[found[0]] = index
                context[index] = ""
            else:
                problems.append(f"{CONTEXT.name}:{index + 1}: {len(found)} lines of {place[1]} start like this")

    includes = ""
    body = [numbered(CONTEXT, index + 1, text) for index, text in enumerate(context)]
    for block in fragments:
        target: int | None = None
        for offset, text in enumerate(block.text.splitlines()):
            target = starts.get((block, offset), target)
            if text.startswith("#include"):
                includes += numbered(block.page, block.line + offset, text)
            elif target is not None:
                body[target] += numbered(block.page, block.line + offset, text)
            elif text:
                problems.append(f"{block}: this sample needs a place in tests/docs/{CONTEXT.name}")
                break
    return includes + "".join(body)


def main() -> int:
    blocks = [block for page in PAGES for block in blocks_of(page)]
    problems = [f"{block}: fence this block as one of {sorted(LANGUAGES)}" for block in blocks
                if block.info not in LANGUAGES]
    samples = [block for block in blocks if block.info == "cpp" and not block.file_name()]
    units = [numbered(block.page, block.line, block.text) for block in samples if is_program(block)]
    units.append(unit_of([block for block in samples if not is_program(block)], problems))
    if problems:
        return verdict(problems)

    command = [*sys.argv[1:], "-std=c++20", "-fsyntax-only", "-Wall", "-Wno-unused", "-Werror", "-x", "c++", "-"]
    failures = sum(subprocess.run(command, input=unit, text=True).returncode != 0 for unit in units)
    print(f"{len(samples)} samples in {len(units)} units, of which {failures} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
