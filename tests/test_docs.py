"""The manual's links lead somewhere, and its reference pages name all that the product has."""

import re
import subprocess

import pytest
from harness import BUILD, SOURCE, pb

PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.M | re.S)


def links(page):
    """The file and the anchor of each link within the project."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def named(page, heading, column):
    """The first word of each piece of code in a column of the tables that start with `heading`."""
    tables = re.findall(rf"^\| {heading}.*\n((?:\|.*\n)+)", prose(SOURCE / "docs" / page), re.M)
    cells = [row.split("|")[1 + column] for row in "".join(tables).splitlines()]
    return {*re.findall(r"`([\w-]+)[^`]*`", " ".join(cells))}


def test_no_link_is_dead():
    dead = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not dead


def test_the_readme_leads_to_every_page():
    assert {*PAGES[1:]} <= {target for target, _ in links(PAGES[0])}


def test_every_command_is_listed():
    usage = subprocess.check_output([BUILD / "viv", "--help"], text=True)
    commands = {*re.findall(r"^  ([a-z][\w-]*)", usage, re.M)}
    assert "verify" in commands
    assert commands == named("cli.md", "command", 0)


def test_every_rpc_is_listed():
    services = pb.DESCRIPTOR.services_by_name.values()
    rpcs = {method.name for service in services for method in service.methods}
    assert rpcs == named("api.md", "service", 1)


def test_every_reason_has_its_advice():
    reasons = {name.lower() for name, number in pb.Reason.items() if number}
    assert reasons == named("integrating.md", "verdict", 1)


@pytest.mark.parametrize(("column", "live"), [(1, True), (2, False)])
def test_every_setting_is_listed_by_whether_it_reloads(column, live):
    table = re.findall(r"^ *\{FIELD\((\w+)\)(.*)", (SOURCE / "daemon/config.c").read_text(), re.M)
    settings = {name for name, rest in table if (".live" in rest) == live}
    assert settings
    assert settings == named("configuration.md", "for", column)
    assert settings <= {*re.findall(r"^#(\w+) =", (SOURCE / "etc/vivd.conf").read_text(), re.M)}
