document:
  dsl: 1.0.3
  namespace: warehouse
  name: restock
  version: 1.0.0
  summary: Order what each shelf lacks from the supplier.
do:
  - plan:
      run:
        workflow: {namespace: warehouse, name: shortfall, version: latest}
  - orderAll:
      for:
        each: need
        in: .needs
      do:
        - order:
            call: openapi
            with:
              document: {endpoint: supplier.openapi.yaml}
              operationId: placeOrder
              parameters:
                sku: ${ $need.sku }
                count: ${ $need.count }
            export:
              as: '{orders: ($context.orders + [.id])}'
output:
  as: '{orders: ($context.orders // [])}'
