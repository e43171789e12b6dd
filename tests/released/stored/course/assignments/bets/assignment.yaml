version: 1
title: Bets
points: 40
modules: [bets]
support: [prices]
data: [prices.csv]
imports: [numpy]
default_visibility: after_published
functions:
  to_odds: {}
  normalise:
    axes: [class, value]
  cost: {}
  halves: {}
limits:
  cpu_seconds: 5
  wall_seconds: 30
  submission_seconds: 300
  memory_mb: 512
  reply_mb: 32
  output_characters: 4000
