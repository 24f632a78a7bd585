"""MkDocs hooks that add to the site what lies outside docs/: the README, the C++ reference, and
each file that a page links to. So the same relative link works on GitHub and in the site.
"""

import logging
import posixpath
import re
import subprocess
import tempfile
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[1]
# Code comes first, so that a lambda's `[&](int)` is not taken for a link.
CODE_OR_LINK = re.compile(r"^ *```.*?^ *```|`[^`\n]*`|\]\(([^)\s]+)\)", re.DOTALL | re.MULTILINE)
NO_SEARCH = "---\nsearch: {exclude: true}\n---\n"

log = logging.getLogger("mkdocs.hooks")


def doxygen_output() -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        settings = f'@INCLUDE = scripts/Doxyfile\nOUTPUT_DIRECTORY = "{folder}"\n'
        subprocess.run(["doxygen", "-"], input=settings, text=True, cwd=ROOT, check=True)
        paths = (path for path in Path(folder).rglob("*") if path.is_file())
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def listing(path: Path) -> str:
    """A page that shows a file, or links to those of a folder."""
    title = f"{NO_SEARCH}# `{path.relative_to(ROOT)}`\n\n"
    if path.is_dir():
        names = sorted(each.name for each in path.iterdir() if each.name[0] not in "._")
        return title + "".join(f"- [`{name}`]({name})\n" for name in names)
    try:
        text = path.read_text("utf-8")
    except UnicodeDecodeError:
        return title + "This is a binary file.\n"
    language = {".h": "cpp", ".txt": "text", "": "text"}.get(path.suffix, path.suffix[1:])
    return f"{title}````{language}\n{text}\n````\n"


class Site:
    def __init__(self, files: Files, config: MkDocsConfig) -> None:
        self.files, self.config = files, config

    def add(self, uri: str, content: str | bytes) -> File:
        file = File.generated(self.config, uri, content=content)
        self.files.append(file)
        return file

    def uri_of(self, path: Path) -> str:
        """Where the site has a file of the repository. It is added if need be."""
        if path.is_relative_to(ROOT / "docs") and path.is_file():
            return path.relative_to(ROOT / "docs").as_posix()
        if path == ROOT / "README.md":
            return "overview.md"
        reference = f"cpp/{path.stem.replace('_', '__')}_8h.html"  # as Doxygen names it
        if path.parent == ROOT / "include/alula" and self.files.get_file_from_path(reference):
            return reference
        uri = f"source/{path.relative_to(ROOT).as_posix()}.md"
        if not self.files.get_file_from_path(uri):
            page = self.add(uri, listing(path))
            if path.is_dir():
                self.relink(page, path)
        return uri

    def relink(self, page: File, folder: Path) -> None:
        """Points the page's links, which count from `folder`, at the site's files."""

        def replace(match: re.Match[str]) -> str:
            target, mark, anchor = (match[1] or "").partition("#")
            if not target or ":" in target:
                return match[0]
            path = (folder / target).resolve()
            if not (path.is_relative_to(ROOT) and path.exists()):
                log.warning("%s links to %s, which is not in the repository", page.src_uri, target)
                return match[0]
            uri = posixpath.relpath(self.uri_of(path), posixpath.dirname(page.src_uri) or ".")
            return f"]({uri}{mark}{anchor})"

        page.content_string = CODE_OR_LINK.sub(replace, page.content_string)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    site = Site(files, config)
    for uri, content in doxygen_output().items():
        site.add(uri, content)
    for page in files.documentation_pages():
        site.relink(page, (ROOT / "docs" / page.src_uri).parent)
    site.relink(site.add("overview.md", (ROOT / "README.md").read_text("utf-8")), ROOT)
    return files
