"""Turn an access log into a report, with filters, groups, sorts and a reduce."""

from collections import Counter, defaultdict

SECTIONS = ["shop", "cart", "health", "search", "account"]
INPUT = {
    "requests": [
        {
            "path": f"/{SECTIONS[n * 7 % 5]}/{n}",
            "user": {"name": f"user{n % 23}"} if n % 4 else {},
            "status": 500 if n % 31 == 0 else 404 if n % 11 == 0 else 200,
            "ms": n * 53 % 1000,
        }
        for n in range(600)
    ]
}


async def run(data):
    hits = [
        {
            "section": each["path"].split("/")[1],
            "user": each["user"].get("name", "anonymous"),
            "status": each["status"],
            "ms": each["ms"],
        }
        for each in data["requests"]
        if not each["path"].startswith("/health")
    ]
    groups = defaultdict(list)
    for hit in hits:
        groups[hit["section"]].append(hit)
    slow = sorted((hit for hit in hits if hit["ms"] > 900), key=lambda hit: -hit["ms"])
    return {
        "count": len(hits),
        "byStatus": dict(Counter(str(hit["status"]) for hit in hits)),
        "sections": [
            {
                "section": section,
                "slowest": max(hit["ms"] for hit in group),
                "meanMs": sum(hit["ms"] for hit in group) // len(group),
                "failures": sum(1 for hit in group if hit["status"] >= 500),
            }
            for section, group in sorted(groups.items())
        ],
        "users": ", ".join(sorted({hit["user"].upper() for hit in hits})),
        "slow": [f"{hit['section']} took {hit['ms']} ms" for hit in slow[:5]],
    }
