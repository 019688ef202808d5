openapi: 3.0.3
info: {title: Supplier, version: "1"}
servers:
  - url: http://127.0.0.1:8080/v1
paths:
  /articles/{sku}/orders:
    post:
      operationId: placeOrder
      parameters:
        - {name: sku, in: path, required: true, schema: {type: string}}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                count: {type: integer}
      responses:
        "201": {description: The order with its id}
