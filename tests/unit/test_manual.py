import re

from producer.tools.tool import TOOLS
from tests.support.paths import ROOT


def test_every_link_in_the_manual_leads_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / (target or page.name)
            assert linked.is_file(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings], (
                    page.name,
                    anchor,
                )


def test_every_tool_is_in_the_manual():
    page = (ROOT / "docs/mcp.md").read_text()
    assert [name for name in TOOLS if f"`{name}`" not in page] == []
