version: 1
title: Week 1
points: 100
parts:
  bets: 30
  values: null
