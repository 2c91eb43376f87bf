"""A sample with one fault in it."""


def discounted(price: float, percent: float) -> float:
    return round(price - percent / 100, 2)
