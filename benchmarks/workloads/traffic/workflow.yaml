document:
  dsl: 1.0.3
  namespace: benchmarks
  name: traffic
  version: 1.0.0
  summary: Turn an access log into a report, with filters, groups, sorts and a reduce.
do:
  - clean:
      set:
        hits: >-
          ${ [.requests[] | select(.path | startswith("/health") | not)
             | {section: (.path | split("/")[1]), user: (.user.name // "anonymous"), status, ms}] }
  - report:
      set:
        count: ${ .hits | length }
        byStatus: ${ reduce .hits[] as $hit ({}; .[$hit.status | tostring] += 1) }
        sections: >-
          ${ .hits | group_by(.section)
          | map({section: .[0].section, slowest: (map(.ms) | max), meanMs: ((map(.ms) | add) / length | floor),
                 failures: (map(select(.status >= 500)) | length)}) }
        users: ${ .hits | map(.user | ascii_upcase) | unique | join(", ") }
        slow: ${ .hits | map(select(.ms > 900)) | sort_by(-.ms) | .[:5] | map("\(.section) took \(.ms) ms") }
