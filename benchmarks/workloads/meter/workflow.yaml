document:
  dsl: 1.0.3
  namespace: benchmarks
  name: meter
  version: 1.0.0
  summary: Go through meter readings in a loop, adding them up and collecting the peaks.
do:
  - start:
      set: '${ {readings, tariff, wattHours: 0, cents: 0, gaps: 0, peaks: [], byDay: {}} }'
  - read:
      for: {each: reading, in: .readings}
      do:
        - noteGap:
            if: $reading.wattHours == null
            set: ${ .gaps += 1 }
            then: done
        - price:
            set: >-
              ${ . + {wattHours: (.wattHours + $reading.wattHours),
                      cents: (.cents + $reading.wattHours * (if $reading.hour < 7 then .tariff.night else .tariff.day end))} }
        - addToDay:
            set: ${ .byDay[$reading.day] += $reading.wattHours }
        - notePeak:
            if: $reading.wattHours > 900
            set: '${ .peaks += [{day: $reading.day, hour: $reading.hour}] }'
        - done:
            set: ${ . }
output: {as: '{wattHours, cents, gaps, peaks, byDay}'}
