"""Each link within the project leads to a file and a heading, and the README lists each page."""
import re
import sys
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pages import PAGES, README, ROOT, tokens_of, verdict


@cache
def anchors_of(page: Path) -> set[str]:
    """As GitHub makes them."""
    anchors: set[str] = set()
    tokens = tokens_of(page)
    for opening, inline in zip(tokens, tokens[1:]):
        if opening.type != "heading_open":
            continue
        title = "".join(child.content for child in inline.children or [])
        slug = anchor = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
        repeats = 0
        while anchor in anchors:
            repeats += 1
            anchor = f"{slug}-{repeats}"
        anchors.add(anchor)
    return anchors


def links_of(page: Path) -> list[str]:
    return [
        str(child.attrs["src" if child.type == "image" else "href"])
        for token in tokens_of(page)
        for child in token.children or []
        if child.type in ("link_open", "image")
    ]


def main() -> int:
    problems = []
    listed = {README}
    for page in PAGES:
        for link in links_of(page):
            url = urlsplit(link)
            if url.scheme:
                continue
            target = (page.parent / unquote(url.path)).resolve() if url.path else page
            if not target.exists() or not target.is_relative_to(ROOT):
                problems.append(f"{page.name}: {link} is not in the project")
            elif url.fragment and (target not in PAGES or url.fragment not in anchors_of(target)):
                problems.append(f"{page.name}: {link} names no heading")
            if page == README:
                listed.add(target)
    problems += [f"the README does not link to {page.name}" for page in PAGES if page not in listed]
    return verdict(problems)


if __name__ == "__main__":
    sys.exit(main())
