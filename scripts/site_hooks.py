"""MkDocs hooks, which make a site of pages that are written to be read in the repository.

They add the README and the other files that the pages link to, and typeset equations as MathML,
which browsers draw without a script. They also rank the pages for the search, link each picture to
its full size, and say what the copy buttons copy.
"""

import doctest
import html
import posixpath
import re
from pathlib import Path
from xml.etree import ElementTree

from latex2mathml.converter import convert
from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).resolve().parents[1]
TOP_PAGES = ("README.md", "CONTRIBUTING.md", "CHANGELOG.md")
LINK = re.compile(r"(?<=\]\()(?!https?:)[^)#\s]+")
DISPLAY_MATH = re.compile(r"^```math\n(.*?)^```$", re.DOTALL | re.MULTILINE)
MARKED_MATH = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)
OUTPUT = re.compile(r"^```text$", re.MULTILINE)
CODE = re.compile(r"<code>(?=(.*?)</code>)", re.DOTALL)
PICTURE = re.compile(r'<img [^>]*src="([^"]*)"[^>]*>')
KEYS = "<code>**keys</code>"
# How much a match counts in the search, by the start of a page's name. On other pages it counts 1.
RANKS = {"repository/": 0.02, "CHANGELOG.md": 0.1, "CONTRIBUTING.md": 0.3, "reference/": 0.5}


def in_repository(page: str, link: str) -> str:
    folder = "" if page in TOP_PAGES else posixpath.dirname(f"docs/{page}")
    return posixpath.normpath(posixpath.join(folder, link))


def in_site(path: str) -> str:
    if path in TOP_PAGES or path.startswith("docs/"):
        return path.removeprefix("docs/")
    return f"repository/{path}.md"


def on_files(files, config):
    for name in TOP_PAGES:
        files.append(File.generated(config, name, abs_src_path=str(ROOT / name)))
    linked = {
        in_repository(page.src_uri, link)
        for page in files.documentation_pages()
        for link in LINK.findall(page.content_string)
    }
    for path in sorted(linked):
        if in_site(path) not in files.src_uris and (ROOT / path).is_file():
            code = (ROOT / path).read_text("utf-8")
            listing = f"# `{path}`\n\n````{Path(path).suffix[1:]}\n{code}````\n"
            unlisted = InclusionLevel.NOT_IN_NAV
            files.append(File.generated(config, in_site(path), content=listing, inclusion=unlisted))
    return files


def on_page_markdown(markdown, page, **_):
    name = page.file.src_uri
    for start, rank in RANKS.items():
        if name.startswith(start):
            page.meta["search"] = {"boost": rank}
    if name.startswith("repository/"):
        return markdown

    def relinked(link: re.Match[str]) -> str:
        target = in_site(in_repository(name, link[0]))
        return posixpath.relpath(target, posixpath.dirname(name) or ".")

    markdown = OUTPUT.sub("``` {.text .no-copy}", markdown)
    return DISPLAY_MATH.sub(r"$$\n\1$$", LINK.sub(relinked, markdown))


def typeset(math: re.Match[str]) -> str:
    latex = html.unescape(math[2]).replace("{aligned}", "{align*}")
    formula = convert(latex, display="block" if math[1] == "div" else "inline")
    root = ElementTree.fromstring(re.sub(r' xmlns="[^"]*"', "", formula))
    # Without a maths font, a subscript is lowered only if it is tall. A strut makes it so.
    for scripted in [*root.iter("msub"), *root.iter("msubsup")]:
        row = ElementTree.Element("mrow")
        row.extend([ElementTree.Element("mspace", height="0.9em"), scripted[1]])
        scripted[1] = row
    return ElementTree.tostring(root, encoding="unicode", short_empty_elements=False)


def without_prompts(code: re.Match[str]) -> str:
    """Have the button of a Python session copy its statements alone."""
    text = html.unescape(re.sub(r"<[^>]*>", "", code[1]))
    if not text.startswith(">>> "):
        return code[0]
    statements = "".join(example.source for example in doctest.DocTestParser().get_examples(text))
    return f'<code data-copy="{html.escape(statements)}">'


def on_page_content(content, page, **_):
    if page.file.src_uri == "reference/api.md":
        content = content.replace(KEYS, f'<a href="keys.html#any-study">{KEYS}</a>')
    content = PICTURE.sub(r'<a href="\1" title="Show at full size">\g<0></a>', content)
    return CODE.sub(without_prompts, MARKED_MATH.sub(typeset, content))
