[.requests[] | select(.path | startswith("/health") | not)
 | {section: (.path | split("/")[1]), user: (.user.name // "anonymous"), status, ms}]
| {count: length,
   byStatus: (reduce .[] as $hit ({}; .[$hit.status | tostring] += 1)),
   sections: (group_by(.section)
     | map({section: .[0].section, slowest: (map(.ms) | max), meanMs: ((map(.ms) | add) / length | floor),
            failures: (map(select(.status >= 500)) | length)})),
   users: (map(.user | ascii_upcase) | unique | join(", ")),
   slow: (map(select(.ms > 900)) | sort_by(-.ms) | .[:5] | map("\(.section) took \(.ms) ms"))}
