"""The box that takes a query, in the matrix and in the header."""

import re
from urllib.parse import quote

from lxml import html

from tests.databases import on_sqlite
from tests.pages.site import BROKEN, upload_revision
from tests.pages.test_every_page import LARGEST_PAGE, MARKUP
from tests.query.asking import found
from tests.services import bearer


@on_sqlite
def test_every_example_finds_tests_and_the_exports_keep_the_query(service):
    upload_revision(service, 4)
    offered = html.fromstring(service.http.get("/matrix").text).xpath("//*[@class='offers']/a/@title")
    assert len(offered) == 4 and all(found(service, query) for query in offered)
    assert found(service, offered[0]) == {BROKEN}
    page = html.fromstring(service.http.get("/matrix", params={"query": offered[0]}).text)
    exported = service.http.get(page.xpath("//a[.='CSV']/@href")[0]).text
    assert BROKEN in exported and len(exported.splitlines()) == 2


@on_sqlite
def test_a_taken_name_comes_back_in_the_form_and_users_text_stays_text(service):
    service.upload({"a": "FAIL", "b": "PASS"}, chipset="sm_90", device=MARKUP)
    triager = bearer(service.new_token("triage"))

    def save(query, **form):
        address = f"/matrix?suite=kernels&query={query}"
        return service.http.post(address, data={"name": MARKUP} | form, headers=triager)

    pages = [save("a"), save("b"), save("b", replace="true")]
    assert [page.status_code for page in pages] == [200, 409, 200]
    assert html.fromstring(pages[1].text).xpath("//input[@name='name']/@value") == [MARKUP]
    assert [one["query"] for one in service.items("/queries")] == ["b"]
    for text in (MARKUP, "any(device=x):fail", "<img/src=x>", "😀" * 1990 + " any:x", "'" * 4000):
        pages += [service.http.get(f"{start}={quote(text)}") for start in ("/matrix?query", "/search?q")]
    for page in pages:
        assert not re.search("<img.src=x", page.text) and page.text.endswith("</html>")
        assert len(page.content) < LARGEST_PAGE
    assert service.http.post("/matrix/saved/1/delete", headers=triager).url.params["query"] == "b"
    assert service.items("/queries") == []
