document:
  dsl: 1.0.3
  namespace: shop
  name: place-order
  version: 1.0.0
  summary: Price an order, charge for it, and wait for the parcel.
input:
  schema:
    resource: {endpoint: order.schema.json}
do:
  - price:
      call: shipping_cents
      with: {country: '${ .country }'}
      output:
        as: '{id: $input.id, cents: (. + ($input.lines | map(.cents) | add))}'
      export:
        as: .
  - giveAway:
      switch:
        - free: {when: .cents == 0, then: end}
  - pay:
      try:
        - charge:
            call: http
            with:
              method: post
              endpoint: https://pay.example.com/charges
              body: {order: '${ .id }', cents: '${ .cents }'}
      catch:
        errors: {with: {status: 503}}
        retry: {delay: PT30M, limit: {attempt: {count: 5}}}
  - delivery:
      listen: {to: {one: {with: {type: parcel.delivered}}}}
      timeout: {after: P7D}
output:
  as: '{order: $context.id, cents: $context.cents}'
  schema:
    document:
      type: object
      required: [order, cents]
      properties:
        order: {type: string}
        cents: {type: integer}
