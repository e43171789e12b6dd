version: 1
title: Bayes error
points: 100
modules: [bayes_error]
functions:
  error_probability: {}
  bayes_error_rate: {}
  majority_error_rate: {}
  gaussian_boundaries:
    axes: [boundary]
  gaussian_bayes_error: {}
