<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="bets" tests="1" failures="0" errors="1">
  <testsuite name="bets" tests="1" failures="0" errors="1" skipped="0">
    <testcase classname="bets.submission" name="Grading">
      <error message="bets.py was not handed in (there are no files). Hand in a file named bets.py.">Bets

Score: 0 / 16 so far. 24 more points are still hidden.

ERROR: bets.py was not handed in (there are no files). Hand in a file named bets.py.

</error>
    </testcase>
    <system-out>Bets

Score: 0 / 16 so far. 24 more points are still hidden.

ERROR: bets.py was not handed in (there are no files). Hand in a file named bets.py.

</system-out>
  </testsuite>
</testsuites>
