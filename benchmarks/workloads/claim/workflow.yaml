document:
  dsl: 1.0.3
  namespace: benchmarks
  name: claim
  version: 1.0.0
  summary: Assess an insurance claim in a fork, and catch the errors that the checks raise.
do:
  - assess:
      fork:
        branches:
          - damage:
              set:
                cents: ${ .items | map(.cents * (100 - .wearPercent) / 100 | floor) | add }
          - cover:
              input: {from: .policy}
              set:
                limit: ${ .limitCents - (.paidCents // 0) }
                excess: ${ .excessCents }
          - history:
              set:
                recent: ${ [.claims[] | select(.year >= 2028)] | length }
      output: {as: 'add + {id: $input.id}'}
  - settle:
      try:
        - requireClean:
            if: .recent > 3
            raise:
              error: {type: 'https://example.com/errors/review', status: 409, title: Too many claims}
        - deduct:
            set: ${ .cents -= .excess }
        - requireCovered:
            if: .cents > .limit
            raise:
              error:
                type: https://example.com/errors/limit
                status: 422
                detail: ${ "\(.cents) is over the limit of \(.limit)" }
        - pay:
            set: '${ {id, status: "paid", cents} }'
      catch:
        as: problem
        when: $problem.status == 422
        do:
          - payLimit:
              set: '${ {id, status: "capped", cents: .limit, note: $problem.detail} }'
