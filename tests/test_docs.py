import re
from pathlib import Path

import pytest
from typer.main import get_command

from app import api
from app.cli import main
from app.db.database import Database
from app.service import create_app
from app.settings import Settings, sqlite_url

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)


def undocumented(words, text=MANUAL):
    words = set(words)
    assert words
    return sorted(word for word in words if not re.search(re.escape(word) + r"(?![\w/-])", text))


def sections_of(page):
    """The text under each heading, up to the next one, by its address in a link."""
    found, anchor, in_code = {}, "", False
    for line in page.read_text().splitlines(keepends=True):
        in_code ^= line.startswith("```")
        if not in_code and (heading := re.match(r"#+ (.*)", line)):
            anchor = re.sub(r"[^\w -]", "", heading[1]).lower().replace(" ", "-")
        found[f"{page.name}#{anchor}"] = found.get(f"{page.name}#{anchor}", "") + line
    return found


def commands(command, name="chipboard"):
    for word, child in command.commands.items():
        yield from (
            commands(child, f"{name} {word}") if hasattr(child, "commands") else [(f"{name} {word}", child)]
        )


SECTIONS = {address: text for page in PAGES for address, text in sections_of(page).items()}
COMMANDS = dict(commands(get_command(main)))
FLAG = r"(?<![\w-])--?[a-zA-Z][\w-]*"
# The commands that have no heading of their own.
DESCRIBED_UNDER = {
    "serve": "operations.md#running-the-service",
    "project": "operations.md#settings",
    "relabel": "data-types.md#a-suites-own-patterns",
    **dict.fromkeys(["token create", "token list", "token revoke"], "operations.md#access"),
    **dict.fromkeys(["db backup", "db restore", "db copy"], "operations.md#backups"),
    **dict.fromkeys(["db delete-run", "db prune"], "operations.md#deleting"),
}


def section_about(name):
    headed = [address for address in SECTIONS if address.endswith("#" + name.replace(" ", "-"))]
    assert len(headed) < 2, f"{name} has two sections"
    return headed[0] if headed else DESCRIBED_UNDER[name.removeprefix("chipboard ")]


def commands_under(address):
    return [name for name in COMMANDS if section_about(name) == address]


def options_of(name):
    return [one for one in COMMANDS[name].params if one.param_type_name == "option"]


def text_about(name):
    """Its section, less the lines about other commands."""
    others = "|".join(other for other in COMMANDS if other != name)
    return re.sub(rf"(?m)^(\| `)?({others})\b.*", "", SECTIONS[section_about(name)])


def spellings(option):
    return {*option.opts, *option.secondary_opts}


def is_documented(option, name):
    named = set(re.findall(FLAG, text_about(name)))
    # Of a pair such as --upload/--no-upload, the one that is not the default.
    return named >= set(option.secondary_opts if option.secondary_opts and option.default else option.opts)


def lenders_to(name):
    """The commands to whose flags its section links, as in [the gate's flags](...)."""
    page = section_about(name).partition("#")[0]
    links = re.findall(r"\[[^]]*\bflags\]\(([^)#]*)#([^)]*)\)", text_about(name))
    return [lender for path, anchor in links for lender in commands_under(f"{path or page}#{anchor}")]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_flags_are_in_its_own_section(name):
    assert undocumented([name]) == []
    borrowed = [
        (option.opts, option.help)
        for lender in lenders_to(name)
        for option in options_of(lender)
        if is_documented(option, lender)
    ]
    own = [option for option in options_of(name) if (option.opts, option.help) not in borrowed]
    assert [option.opts for option in own if not is_documented(option, name)] == [], section_about(name)


@pytest.mark.parametrize("name", COMMANDS)
def test_the_flags_in_a_commands_tables_exist(name):
    text = text_about(name)
    listed = {flag for cell in re.findall(r"(?m)^\| (.*?) \|", text) for flag in re.findall(FLAG, cell)}
    # A table of flags does not say which of its section's commands it is about.
    takers = commands_under(section_about(name))
    assert (
        listed - {flag for one in takers for option in options_of(one) for flag in spellings(option)} == set()
    )


def test_every_setting_is_documented():
    source = "\n".join(
        file.read_text() for folder in ("app", "workers") for file in (ROOT / folder).rglob("*.py")
    )
    read = re.findall(r"\bCHIPBOARD_[A-Z_]*[A-Z]\b", source)
    assert undocumented(read) == []
    of_the_service = [f"CHIPBOARD_{name.upper()}" for name in Settings.model_fields]
    assert undocumented(of_the_service, SECTIONS["operations.md#settings"]) == []


def test_every_route_is_documented(tmp_path):
    paths = create_app(Settings(), Database(sqlite_url(tmp_path))).openapi()["paths"]
    documented = re.sub(r"\{\w+\}", "{}", MANUAL).replace(api.PREFIX, "")
    routes = [f"{method.upper()} {path.removeprefix(api.PREFIX)}" for path in paths for method in paths[path]]
    assert [route for route in routes if re.sub(r"\{\w+\}", "{}", route) not in documented] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            assert f"{target.name}#{anchor}" in sections_of(target)
