"""Go through meter readings in a loop, adding them up and collecting the peaks."""

INPUT = {
    "tariff": {"day": 3, "night": 2},
    "readings": [
        {"day": f"day {n // 24}", "hour": n % 24, "wattHours": None if n % 97 == 0 else n * 37 % 1000}
        for n in range(720)
    ],
}


async def run(data):
    tariff = data["tariff"]
    total = cents = gaps = 0
    peaks, by_day = [], {}
    for reading in data["readings"]:
        used = reading["wattHours"]
        if used is None:
            gaps += 1
            continue
        total += used
        cents += used * (tariff["night"] if reading["hour"] < 7 else tariff["day"])
        by_day[reading["day"]] = by_day.get(reading["day"], 0) + used
        if used > 900:
            peaks.append({"day": reading["day"], "hour": reading["hour"]})
    return {"wattHours": total, "cents": cents, "gaps": gaps, "peaks": peaks, "byDay": by_day}
