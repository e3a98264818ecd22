"""Follows each link that states a number, and sets that number beside what its page lists."""

import re
from functools import cache
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from lxml import html

from app.domain.status import FAILING, WORKS
from app.web.wording import percent

NUMBER = r"\d[\d,]*"
# What a link says, where that is a count: "12", "of 12", "fail 12", "12 later tests", "12 tests fail on ...".
COUNT = re.compile(rf"(?:of |All |Tests |[A-Za-z ]+ (?={NUMBER}$))?({NUMBER})(?: ([a-z].*)|[A-Z].*)?")
RATE = re.compile(r"\*?([\d.]+%)")
TYPE_CELL = re.compile(r": (\d+) work, (\d+) failing.*, (\d+) skipped")
UNLISTED = re.compile("/results/|/tests/|/revision\\?.*revision=|/api/|/fleet/(jobs|devices)")


class Listed(NamedTuple):
    """A list's rows, and its results where a row has several."""

    rows: int
    results: int | None = None
    failing: int | None = None
    working: int | None = None
    skipped: int | None = None
    expected: int | None = None


def text_of(element):
    return " ".join(element.text_content().split())


def _number(pattern, text):
    found = re.search(pattern.replace("#", f"({NUMBER})"), text)
    return int(found[1].replace(",", "")) if found else 0


def _changed(address, **changes):
    parts = urlsplit(address)
    query = {name: value for name, value in (dict(parse_qsl(parts.query)) | changes).items() if value}
    return f"{parts.path}?{urlencode(query)}"


class Crawler:
    def __init__(self, http):
        self._http, self.followed, self.mismatches = http, 0, []
        self.listed = cache(self._listed)

    def page(self, address):
        answer = self._http.get(address, headers={"Accept": "text/html"})
        assert answer.status_code == 200 and "Chipboard-Ignored" not in answer.headers, address
        return html.fromstring(f"<div>{answer.text}</div>" if "panel=" in address else answer.text)

    def check(self, address):
        """The page, and the panels that it loads. Returns the addresses that they link to."""
        page = self.page(address)
        panels = [_changed(one, panel="true") for one in page.xpath("//*[@class='loading']/@hx-get")]
        links = page.xpath("//a[starts-with(@href, '/')][not(ancestor::header[@class='site'])]")
        for link in links:
            for said, found in self._claims(link, urlsplit(address).path):
                self.followed += 1
                if said != found:
                    self.mismatches.append(
                        f"{address}: '{text_of(link)[:80]}' says {said}, and {link.get('href')} has {found}"
                    )
        return [link.get("href") for link in links] + [one for panel in panels for one in self.check(panel)]

    def _claims(self, link, path):
        address, words = link.get("href").partition("#")[0], text_of(link)
        if link.xpath("contains(@class, 'test') or contains(@class, 'mono') or contains(@class, 'type-st')"):
            return
        if more := re.fullmatch(rf"({NUMBER}) more", words):
            if "/api/" not in address:
                yield _shown_before(link) + _number("#", more[1]), self.listed(address).rows
        elif UNLISTED.search(address):
            return
        elif not COUNT.fullmatch(words) and (cell := TYPE_CELL.search(link.get("title", ""))):
            yield tuple(map(int, cell.groups())), self._split(address)
        elif rate := RATE.match(words):
            if address in link.xpath("ancestor::tr/th//a/@href") and path == "/matrix":
                yield rate[1], self._rate_in_column(address, len(link.xpath("../preceding-sibling::td")))
            elif "/compare" not in address and "metric=" not in address and "slower=" not in address:
                yield rate[1], self._rate(address)
        elif (count := COUNT.fullmatch(words)) and not re.search("last=|plotted=", address):
            yield _number("#", count[1]), self._counted(link, address, count[2] or "", path)

    def _counted(self, link, address, noun, path):
        listed = self.listed(address)
        if noun.startswith("other"):  # "run #1 and 2 others"
            return listed.rows - 1
        if noun == "new" and "/gate" in address:
            return _number("Blocking ?#", text_of(self.page(address)))
        if "/trends/timing" in address and "group=" in address:  # its rows are groups of the changes
            return sum(int(one) for one in self.page(address).xpath("//td[@class='num']/a/text()"))
        if listed.results is None or noun or link.xpath("ancestor::nav") or "side=similar" in address:
            return listed.rows
        if "/report/tests" in address:
            return listed.results if "topic=failing" in address else listed.rows
        if "fail" in link.get("class", ""):
            return listed.failing + listed.expected * ("expected=true" in address)
        return listed.working if "side=elsewhere" in address else listed.results

    def _split(self, address):
        """The results that work, fail and are skipped."""
        if (listed := self.listed(address)).working is not None:
            return listed.working, listed.failing, listed.skipped
        return tuple(self.listed(_changed(address, status=one)).rows for one in ("works", "failing", "skip"))

    def _rate_in_column(self, address, place):
        statuses = []
        while address:
            page = self.page(address)
            statuses += page.xpath(f"//tbody/tr/td[{place + 1}]/a[@title != 'skip']/@title")
            address = "".join(page.xpath("//a[.='Next']/@href"))
        return percent(sum(status in WORKS for status in statuses) / len(statuses))

    def _rate(self, address):
        if "/report/tests" in address:
            return self.page(address).findtext(".//*[@id='rate']")
        whole = self.listed(everything := _changed(address, status=None))
        total = whole.rows if whole.results is None else whole.results
        working, _, skipped = self._split(everything)
        if "status=skip" in address:
            listed = self.listed(address)
            return percent(1 - (listed.rows if listed.results is None else listed.skipped) / total)
        return percent(working / (total - skipped) if total > skipped else None)

    def _listed(self, address):
        page, path = self.page(address), urlsplit(address).path

        def words(xpath):
            return " ".join(map(text_of, page.xpath(xpath)))

        if path == "/matrix":
            tally = words("//*[@id='tally']")
            kinds = ("result", "failing", "working", "skipped", "expected")
            parts = (_number(f"# {kind}", tally) for kind in kinds)
            return Listed(_number("Tests #", words("//nav[@aria-label='Rows']")), *parts)
        if path == "/report/tests":
            return Listed(_number("#", words("//*[@id='tests']")), _number("#", words("//*[@id='results']")))
        if re.fullmatch(r"/runs/\d+", path):
            folded = re.findall(rf"({NUMBER}) victim", words("//td[starts-with(., 'Not listed')]"))
            heading = words("//*[@aria-label='Results']//thead")
            rows = _number("# test", heading) + sum(_number("#", one) for one in folded)
            shown = page.xpath("//*[@aria-label='Results']//td[1]/span/text()")
            if len(shown) < rows:
                return Listed(rows)
            counts = (sum(status in kind for status in shown) for kind in (FAILING, WORKS, ["skip"]))
            return Listed(rows, None, *counts)
        if paged := _number(
            r"^\S+ to \S+ of #", words("//*[@class='pager']/span[not(starts-with(., 'Col'))]")
        ):
            return Listed(paged)
        table = {"/compare": "Changed tests", "/compare/fleet": "Changed tests", "/revision": "Explanations"}
        inside = f"//*[@aria-label='{table[path]}']" if path in table else "//main"
        rows = len(page.xpath(f"{inside}//tbody/tr | {inside}//ul[contains(@class, 'rows')]/li"))
        return Listed(rows + sum(self.listed(one).rows for one in page.xpath("//a[.='Older']/@href")))


def _shown_before(more):
    shown = more.getparent().getprevious()
    return len(shown.xpath("li | .//tbody/tr[not(@class='group')]"))
