"""Assess an insurance claim in a fork, and catch the errors that the checks raise."""

INPUT = {
    "id": "K-204",
    "policy": {"limitCents": 200_000, "paidCents": 40_000, "excessCents": 15_000},
    "items": [
        {"cents": 120_000, "wearPercent": 10},
        {"cents": 89_900, "wearPercent": 25},
        {"cents": 9_950, "wearPercent": 0},
    ],
    "claims": [{"year": 2024}, {"year": 2028}, {"year": 2029}],
}


class Review(Exception):
    pass


class OverLimit(Exception):
    pass


async def run(data):
    policy = data["policy"]
    cents = sum(item["cents"] * (100 - item["wearPercent"]) // 100 for item in data["items"])
    limit = policy["limitCents"] - policy.get("paidCents", 0)
    try:
        if sum(1 for claim in data["claims"] if claim["year"] >= 2028) > 3:
            raise Review("Too many claims")
        cents -= policy["excessCents"]
        if cents > limit:
            raise OverLimit(f"{cents} is over the limit of {limit}")
    except OverLimit as problem:
        return {"id": data["id"], "status": "capped", "cents": limit, "note": str(problem)}
    return {"id": data["id"], "status": "paid", "cents": cents}
