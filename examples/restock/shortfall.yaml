document:
  dsl: 1.0.3
  namespace: warehouse
  name: shortfall
  version: 1.0.0
  summary: Work out what the shelves lack.
do:
  - compare:
      set:
        needs: '${ .shelves | map({sku, count: (.wanted - .held)} | select(.count > 0)) }'
