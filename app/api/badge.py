"""A pass rate as an SVG badge."""

from markupsafe import Markup

from app.analysis.trends.badge import LatestTally
from app.domain.status import FAILING, count_of
from app.web.wording import percent

CHARACTER_WIDTH, PADDING = 6.5, 6
GREEN, AMBER, RED, GREY = "#1a7f37", "#9a6700", "#cf222e", "#6e7781"

_BADGE = Markup(
    '<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="20" role="img">'
    "<title>{label}: {value}</title>"
    '<clipPath id="round"><rect width="{width}" height="20" rx="3"/></clipPath>'
    '<g clip-path="url(#round)"><rect width="{width}" height="20" fill="{colour}"/>'
    '<rect width="{left}" height="20" fill="#444"/></g>'
    '<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">'
    '<text x="{padding}" y="14" textLength="{label_width}" lengthAdjust="spacingAndGlyphs">{label}</text>'
    '<text x="{value_x}" y="14" textLength="{value_width}" lengthAdjust="spacingAndGlyphs">{value}</text>'
    "</g></svg>"
)


def badge(label: str, tally: LatestTally) -> str:
    label = "".join(filter(str.isprintable, label))[:100]
    value = "nothing executed" if tally.total else "no longer running" if tally.silent else "no results"
    colour = GREY
    if tally.pass_rate is not None:
        value = f"{percent(tally.pass_rate)} pass, {percent(tally.coverage)} run"
        caveats = {"behind": tally.behind, "silent": tally.silent, "incomplete": tally.incomplete}
        value += "".join(f", {count} {word}" for word, count in caveats.items() if count)
        colour = RED if count_of(tally.counts, FAILING) else AMBER if tally.incomplete else GREEN
    label_width, value_width = round(len(label) * CHARACTER_WIDTH), round(len(value) * CHARACTER_WIDTH)
    left = label_width + 2 * PADDING
    return _BADGE.format(
        label=label,
        value=value,
        colour=colour,
        padding=PADDING,
        label_width=label_width,
        value_width=value_width,
        left=left,
        value_x=left + PADDING,
        width=left + value_width + 2 * PADDING,
    )
