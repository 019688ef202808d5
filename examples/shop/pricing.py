def shipping_cents(country: str) -> int:
    return 0 if country == "DE" else 490
