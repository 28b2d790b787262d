"""Every link in the manual, and every mention of a page in the code, leads somewhere."""

import re
from functools import cache
from itertools import pairwise
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
CODE = ["benchmarks", "cli", "deploy", "engines", "pipelines", "schemas", "tests", "transforms"]


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def links(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    targets = [token.attrs.get("href") or token.attrs.get("src") for token in inline]
    return [target for target in targets if target and "://" not in target]


def anchors(page):
    """The anchor of each heading, as GitHub makes it."""
    headings = [text for start, text in pairwise(tokens(page)) if start.type == "heading_open"]
    return [re.sub(r"[^\w -]", "", text.content.lower()).replace(" ", "-") for text in headings]


def leads_somewhere(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", [*sorted(ROOT.glob("*.md")), *MANUAL], ids=lambda page: page.name)
def test_each_link_leads_to_a_file_and_a_heading(page):
    assert [link for link in links(page) if not leads_somewhere(link, page)] == []


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_no_two_headings_of_a_page_share_an_anchor(page):
    assert sorted(anchors(page)) == sorted(set(anchors(page)))


def test_the_readme_names_every_page():
    linked = {link.partition("#")[0] for link in links(ROOT / "README.md")}
    assert {f"docs/{page.name}" for page in MANUAL} - linked == set()


def test_the_pages_that_messages_and_comments_name_exist():
    files = [file for folder in CODE for file in (ROOT / folder).rglob("*")]
    texts = [file.read_text("utf-8") for file in files if file.suffix in {".py", ".toml", ".html"}]
    named = {link for text in texts for link in re.findall(r"docs/\w+\.md(?:#[\w-]+)?", text)}
    assert named
    assert {link for link in named if not leads_somewhere(link, ROOT / "README.md")} == set()
