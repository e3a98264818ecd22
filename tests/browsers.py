"""Chromium as the tests drive it."""

import shutil
from contextlib import contextmanager
from importlib.resources import files
from urllib.parse import urlencode

from playwright.sync_api import expect, sync_playwright

from tests.needs import need

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# No request leaves this machine. To intercept them instead would turn the browser's cache off.
FLAGS += ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
# Chromium would render its own address bar, and start a process for each page: a third of a test's time.
UNWANTED = [
    "WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "InitialWebUI", "WebUIReloadButton",
    "PreloadTopChromeWebUI", "SpareRendererForSitePerProcess", "RenderDocument", "BackForwardCache",
    "PaintHolding",
]  # fmt: skip
FLAGS += [f"--disable-features={','.join(UNWANTED)}", "--disable-software-rasterizer"]

# As long as any other step may wait, since a busy machine can take many seconds over a panel.
expect.set_options(timeout=30_000)

# Playwright is slow to hand over a large object, and the rest of a report is large.
_AXE = "async ([within, options]) => ({violations: (await axe.run(within, options)).violations})"
_COLOURS = """within => [...new Set([...document.querySelectorAll(`${within} *`)].map((element) => {
  const style = getComputedStyle(element), grounds = new Set();
  for (let up = element; up; up = up.parentElement) grounds.add(getComputedStyle(up).backgroundColor);
  const isInText = element.matches("a") && [...element.parentNode.childNodes].some((one) => one.data?.trim());
  const link = isInText ? [style.textDecorationLine, getComputedStyle(element.parentNode).color] : [];
  return [style.color, style.opacity, ...grounds, ...link].join();
}))]"""


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    need(program, "Chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
        yield browser
        browser.close()


@contextmanager
def watched_page(browser, url, **options):
    """A fresh tab. It fails on a console error or a request to another host, which is never sent."""
    context, faults = browser.new_context(base_url=url, **options), []

    def watch(request):
        if not request.url.startswith(f"{url}/"):
            faults.append(f"request to {request.url}")

    context.on("request", watch)
    page = context.new_page()
    page.on("console", lambda said: said.type == "error" and faults.append(f"{page.url}: {said.text}"))
    page.on("pageerror", lambda error: faults.append(f"{page.url}: {error}"))
    page.faults = faults
    try:
        yield page
    finally:
        context.close()
    assert not faults


def settle(page):
    """Waits for the panels and charts that load after the page."""
    page.locator(".loading, .chart:not([data-drawn])").first.wait_for(state="detached")


def follow(page, name, within="main"):
    with page.expect_navigation():
        page.locator(within).get_by_role("link", name=name).first.click()
    settle(page)


def sign_in(page, token, then="/"):
    page.goto(f"/sign-in?{urlencode({'next': then})}")
    page.locator("main input[type=password]").fill(token)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def serious_accessibility_faults(page, within="html", judged=None):
    """What axe-core finds in the open page, in the light and the dark theme.

    The dark one differs only in colour. `judged` collects its colours, to skip a page that has no new ones.
    """
    page.evaluate((files("axe_playwright_python") / "axe.min.js").read_text() + ";0")
    found, judged = [], set() if judged is None else judged
    for theme, rules in (("light", {}), ("dark", {"runOnly": ["color-contrast", "link-in-text-block"]})):
        page.emulate_media(color_scheme=theme)
        if theme == "dark":
            if (colours := set(page.evaluate(_COLOURS, within))) <= judged:
                break
            judged |= colours
        report = page.evaluate(_AXE, [within, rules | {"resultTypes": ["violations"]}])
        found += [
            f"{page.url} ({theme}): {violation['id']}: {violation['nodes'][0]['html'][:200]}"
            for violation in report["violations"]
            if violation["impact"] in ("serious", "critical")
        ]
    return found
