"""The functions that checkout.yaml calls: `swfc run checkout.yaml --bind checkout_functions.py`."""


def shippingCents(country: str) -> int:
    return 490 if country == "DE" else 1290
