version: 1
title: Bets
points: 40
modules:
- bets
support:
- prices
data:
- prices.csv
functions:
  to_odds: {}
  normalise:
    axes:
    - class
    - value
  cost: {}
  halves: {}
limits:
  cpu_seconds: 5
  wall_seconds: 30
