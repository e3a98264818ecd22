"""A test's name as a page shows it."""

import re

from markupsafe import Markup, escape

from app.analysis.wording import clip

# Browsers break a line at a space or a hyphen, but not where names are joined.
_JOINTS = re.compile(r"(?:[./@_]|::)(?=[A-Za-z]{3})")
UNBROKEN = 24  # characters that fit the narrowest column


def wrappable(name: object, most: int = 200) -> Markup:
    """With places to break between its words. They are no part of the text that is copied or searched."""
    text = clip(name, most)
    escaped = escape(text)
    return escaped if len(text) <= UNBROKEN else Markup(_JOINTS.sub(r"\g<0><wbr>", str(escaped)))
