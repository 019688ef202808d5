document:
  dsl: 1.0.3
  namespace: examples
  name: booking-v1
  version: 1.0.0
  title: Book a room
  summary: The process of booking.sw.yaml in DSL 1.x, which has neither merging nor compensation.

do:
  - hold:
      call: http
      with:
        method: post
        endpoint: ${ "\(.hotel)/rooms/\(.room | @uri)/holds" }
        body: {nights: "${ .nights }"}
      output:
        as: "$input + {hold: .id}"

  - price:
      set: "${ . + {amount: (.nights * 80)} }"

  - pay:
      try:
        - patiently:
            try:
              - charge:
                  call: http
                  with:
                    method: post
                    endpoint: ${ "\(.hotel)/charges" }
                    body: {amount: "${ .amount }"}
                  output:
                    as: $input
            catch:
              errors:
                with: {status: 503}
              retry:
                delay: PT1S
                backoff: {exponential: {}}
                limit:
                  attempt: {count: 3}
      catch:
        errors:
          with: {status: 402}
        do:
          - release:
              call: http
              with:
                method: delete
                endpoint: ${ "\(.hotel)/holds/\(.hold | @uri)" }
              output:
                as: $input
          - decline:
              set: '${ . + {status: "declined"} }'
              then: end

  - confirm:
      set: '${ . + {status: "booked"} }'
