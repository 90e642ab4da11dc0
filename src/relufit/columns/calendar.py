"""The calendar inputs that a date column offers: its hour, its weekday and its day of the year."""

import numpy as np

DAY = 86400.0
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
CYCLES = {"hour": DAY, "weekday": 7 * DAY, "day of year": 365.2425 * DAY}  # in seconds


def in_cycle(cycle: str, seconds: np.ndarray) -> np.ndarray:
    """From seconds since 1970: the hour from 0 to 24, the weekday from 0, or the day from 1.

    >>> noon = np.array([4.5 * DAY])  # on Monday, 5 January 1970
    >>> [float(in_cycle(cycle, noon)[0]) for cycle in CYCLES]
    [12.0, 0.0, 5.0]
    """
    days = np.floor(seconds / DAY)
    if cycle == "hour":
        return (seconds - days * DAY) / 3600
    if cycle == "weekday":
        return (days + 3) % 7
    new_year = np.nan_to_num(days).astype("M8[D]").astype("M8[Y]").astype("M8[D]")
    return days - new_year.astype(int) + 1
