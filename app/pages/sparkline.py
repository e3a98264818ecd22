"""A rate's recent course, as a small inline drawing."""

from collections.abc import Sequence

from markupsafe import Markup

from app.web.wording import percent

WIDTH, HEIGHT, MARGIN = 120, 24, 3
# A smaller range is not stretched to the full height, where it would look like a cliff.
LEAST_RANGE = 0.02


def sparkline(rates: Sequence[float | None]) -> Markup:
    known = [rate for rate in rates if rate is not None]
    if len(known) < 2:
        return Markup()
    middle, span = (max(known) + min(known)) / 2, max(max(known) - min(known), LEAST_RANGE)
    step = (WIDTH - 2 * MARGIN) / (len(known) - 1)
    places = [
        (MARGIN + place * step, HEIGHT / 2 - (rate - middle) / span * (HEIGHT - 2 * MARGIN))
        for place, rate in enumerate(known)
    ]
    return Markup(
        '<svg class="sparkline" viewBox="0 0 {} {}" role="img" aria-label="From {} to {} over {} revisions">'
        '<polyline points="{}"/><circle cx="{:.0f}" cy="{:.1f}" r="2"/></svg>'
    ).format(
        WIDTH,
        HEIGHT,
        percent(known[0]),
        percent(known[-1]),
        len(known),
        " ".join(f"{x:.0f},{y:.1f}" for x, y in places),
        *places[-1],
    )
