<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="bets" tests="6" failures="0" errors="0">
  <testsuite name="bets" tests="6" failures="0" errors="0" skipped="0">
    <testcase classname="bets.to_odds" name="to_odds: Turns a probability into odds. [0.5-1]">
      <system-out>Points: 2 / 2</system-out>
    </testcase>
    <testcase classname="bets.to_odds" name="to_odds: Turns a probability into odds. [0.75-3]">
      <system-out>Points: 2 / 2</system-out>
    </testcase>
    <testcase classname="bets.normalise" name="normalise: Makes each column add up to 1.">
      <system-out>Points: 4 / 4</system-out>
    </testcase>
    <testcase classname="bets.cost" name="cost: Adds up a bill.">
      <system-out>Points: 4 / 4</system-out>
    </testcase>
    <testcase classname="bets.cost" name="cost: Enters a number that depends on the seed.">
      <system-out>Points: none</system-out>
    </testcase>
    <testcase classname="bets.halves" name="halves: Uses each number once.">
      <system-out>Points: 4 / 4
Picture:  The halves
          Sizes: first 1, second 1.
Picture:  The halves
          Sizes: first 3, second 3.</system-out>
    </testcase>
    <system-out>Bets
Graded: bets.py

  to_odds    4 / 4  passed
  normalise  4 / 4  passed
  cost       4 / 4  passed
  halves     4 / 4  passed

Score: 16 / 16 so far. 24 more points are still hidden.
Leaderboard: Bill = 199115.0
Every test that you can see passes.

</system-out>
  </testsuite>
</testsuites>
