"""What a browser does to sign in."""

import re

HTML = {"Accept": "text/html"}


def csrf_on(page):
    return re.search(r'name="csrf" value="([^"]+)"', page.text)[1]


def sign_in(http, token, root="", **query):
    form = {"token": token, "csrf": csrf_on(http.get(f"{root}/sign-in"))}
    return http.post(f"{root}/sign-in", params=query, data=form, headers=HTML, follow_redirects=False)


def signed_in(http, token):
    """Gives the session's CSRF token."""
    assert sign_in(http, token).status_code == 303
    return csrf_on(http.get("/sign-in"))
