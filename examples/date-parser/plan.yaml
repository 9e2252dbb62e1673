# Two programs race to fix the parser. It needs no model: treeline run examples/date-parser/plan.yaml
task: Make the date parser pass its tests
workspace: ./repo
check: node check.js
plan:
  - key: leap-years-only
    command: perl -pi -e 's/year % 4 === 0/year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0)/' src/parse-date.js
  - key: both-bugs
    command: |
      perl -pi -e 's/year % 4 === 0/year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0)/' src/parse-date.js
      perl -pi -e 's/-60 : 60\) \* (.*)/-1 : 1) * (60 * $1)/' src/parse-date.js
