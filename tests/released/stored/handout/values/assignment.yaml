version: 1
title: Values
points: 10
modules:
- values
functions:
  describe: {}
  wrap: {}
