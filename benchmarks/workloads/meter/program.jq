.tariff as $tariff
| reduce .readings[] as $reading ({wattHours: 0, cents: 0, gaps: 0, peaks: [], byDay: {}};
    if $reading.wattHours == null then .gaps += 1
    else .wattHours += $reading.wattHours
      | .cents += $reading.wattHours * (if $reading.hour < 7 then $tariff.night else $tariff.day end)
      | .byDay[$reading.day] += $reading.wattHours
      | if $reading.wattHours > 900 then .peaks += [$reading | {day, hour}] end
    end)
