document:
  dsl: 1.0.3
  namespace: shop
  name: checkout
  version: 1.0.0
  summary: Price an order, charge the card, and say so on the bus.
use:
  secrets: [payments]
  retries:
    patient:
      delay: {milliseconds: 20}
      backoff: {exponential: {}}
      limit:
        attempt: {count: 3}
do:
  - quote:
      fork:
        branches:
          - goods:
              set: ${ .lines | map(.cents * .quantity) | add }
          - shipping:
              call: shippingCents
              with:
                country: ${ .country }
      output:
        as: '$input + {cents: add}'
  - pay:
      timeout:
        after: PT30S
      try:
        - charge:
            call: http
            with:
              method: post
              endpoint:
                uri: ${ .gateway + "/charges" }
                authentication:
                  bearer: {use: payments}
              body:
                order: ${ .id }
                cents: ${ .cents }
            output:
              as: '{order: $input.id, cents: $input.cents, charge: .id}'
      catch:
        errors:
          with: {status: 503}
        retry: patient
  - announce:
      emit:
        event:
          with:
            type: shop.order.paid
            data: ${ . }
      output:
        as: .data
