import asyncio

import pricing
from shop import place_order

order: place_order.Input = {"id": "A7", "country": "DE", "lines": [{"sku": "sample", "cents": 0}]}
receipt = asyncio.run(place_order.run(order, functions=pricing))
print(receipt["order"], "cost", receipt["cents"], "cents")
