<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="bets" tests="6" failures="6" errors="0">
  <testsuite name="bets" tests="6" failures="6" errors="0" skipped="0">
    <testcase classname="bets.to_odds" name="to_odds: Turns a probability into odds. [0.5-1]">
      <failure message="Not started.">Points: 0 / 2
Not started.</failure>
    </testcase>
    <testcase classname="bets.to_odds" name="to_odds: Turns a probability into odds. [0.75-3]">
      <failure message="Not started.">Points: 0 / 2
Not started.</failure>
    </testcase>
    <testcase classname="bets.normalise" name="normalise: Makes each column add up to 1.">
      <failure message="Not started.">Points: 0 / 4
Not started.</failure>
    </testcase>
    <testcase classname="bets.cost" name="cost: Adds up a bill.">
      <failure message="Not started.">Points: 0 / 4
Not started.</failure>
    </testcase>
    <testcase classname="bets.cost" name="cost: Enters a number that depends on the seed.">
      <failure message="Not started.">Points: none
Not started.</failure>
    </testcase>
    <testcase classname="bets.halves" name="halves: Uses each number once.">
      <failure message="Not started.">Points: 0 / 4
Not started.</failure>
    </testcase>
    <system-out>Bets
Graded: bets.py

  to_odds    0 / 4  not started
  normalise  0 / 4  not started
  cost       0 / 4  not started
  halves     0 / 4  not started

Score: 0 / 16 so far. 24 more points are still hidden.

Note: The course staff set this score.

Next: write to_odds

Stuck on to_odds? Office hours are on Friday.
</system-out>
  </testsuite>
</testsuites>
