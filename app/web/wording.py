"""Numbers as people read them."""


def percent(share: float | None) -> str:
    """Never rounded to 100% or 0%: one failure in a million is not a clean run."""
    if share is None:
        return "n/a"
    tenths = round(share * 1000)
    if 0 < share < 1:
        tenths = min(max(tenths, 1), 999)
    return f"{tenths / 10:g}%"
