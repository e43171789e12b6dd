version: 1
title: Values
points: 10
functions:
  describe: {}
  wrap: {}
