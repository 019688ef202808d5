document:
  dsl: 1.0.3
  namespace: shop
  name: triage
  version: 1.0.0
  summary: Accept small orders at once.
do:
  - triage:
      switch:
        - large:
            when: .total > 1000
            then: review
  - accept:
      set:
        order: ${ .id }
        status: accepted
      then: end
  - review:
      set:
        order: ${ .id }
        status: in review
