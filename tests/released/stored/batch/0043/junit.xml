<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="bets" tests="6" failures="3" errors="0">
  <testsuite name="bets" tests="6" failures="3" errors="0" skipped="0">
    <testcase classname="bets.to_odds" name="to_odds: Turns a probability into odds. [0.5-1]">
      <system-out>Points: 2 / 2</system-out>
    </testcase>
    <testcase classname="bets.to_odds" name="to_odds: Turns a probability into odds. [0.75-3]">
      <failure message="to_odds returned the wrong value.">Points: 0 / 2
to_odds returned the wrong value.
Call:     to_odds(0.75)
Expected: 3
Returned: 0.333333
Picture:  Odds by probability
          yours: (0.75, 0.3333).
Hint: Are these the odds for the event, or against it?</failure>
    </testcase>
    <testcase classname="bets.normalise" name="normalise: Makes each column add up to 1.">
      <failure message="normalise returned wrong values in 4 of 4 places.">Points: 0 / 4
normalise returned wrong values in 4 of 4 places.
Call:     normalise(np.array([[1.0, 1.0], [3.0, 1.0]]))
Expected    [0]  [1]    Returned  [0] [1]
      0:  0.25* 0.5*          0:  25* 50*
      1:  0.75* 0.5*          1:  75* 50*
(rows: class; columns: value; * differs)
Hint: Every answer is 100 times too large. Percentage or proportion?</failure>
    </testcase>
    <testcase classname="bets.cost" name="cost: Adds up a bill.">
      <system-out>Points: 4 / 4</system-out>
    </testcase>
    <testcase classname="bets.cost" name="cost: Enters a number that depends on the seed.">
      <system-out>Points: none</system-out>
    </testcase>
    <testcase classname="bets.halves" name="halves: Uses each number once.">
      <failure message="A number is in both.">Points: 0 / 4
A number is in both.
Call:     halves(2)
Returned: ([0], [0])
Picture:  The halves
          Sizes: first 1, second 1.
          Used more than once: 0.
          Left out: 1.
Hint: Where does it belong?</failure>
    </testcase>
    <system-out>Bets
Graded: bets.py

  to_odds    2 / 4  1 of 2 tests failed
  normalise  0 / 4  failed
  cost       4 / 4  passed, but see the hint
  halves     0 / 4  failed

Score: 6 / 16 so far. 24 more points are still hidden.
Leaderboard: Bill = 199115.0

Note: Handed in 12 hours 1 minute late: 10% of the maximum is taken off.

Fix next: to_odds (odds against)
  Are these the odds for the event, or against it?
  to_odds returned the wrong value.
    Call:     to_odds(0.75)
    Expected: 3.0
    Returned: 0.333333
    Picture:  Odds by probability
              yours: (0.75, 0.3333).

normalise (percent)
  Every answer is 100 times too large. Percentage or proportion?
  normalise returned wrong values in 6 of 6 places.
    Call:     normalise(np.array([[0.633095739, 0.539306937, 0.711776545], [0.734962992, 0.307050774, 0.912581916]]))
    Expected        [0]       [1]       [2]
          0:  0.462769* 0.637209* 0.438189*
          1:  0.537231* 0.362791* 0.561811*
    Returned       [0]      [1]      [2]
          0:  46.2769* 63.7209* 43.8189*
          1:  53.7231* 36.2791* 56.1811*
    (rows: class; columns: value; * differs)

cost (repeats are free)
  Is a second cup free?
  cost returned the wrong value.
    Call:     cost([&#39;tea&#39;, &#39;tea&#39;, &#39;cake&#39;])
    Expected: 7.5
    Returned: 5.5

halves (halves overlap)
  Where does it belong?
  A number is in both.
    Call:     halves(2)
    Returned: ([0], [0])

Stuck on to_odds? Office hours are on Friday.
</system-out>
  </testsuite>
</testsuites>
