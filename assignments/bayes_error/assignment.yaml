version: 1
title: Bayes error
points: 100
modules: [bayes_error]
functions:
  bayes_error_rate:
    uses: [error_probability]
  majority_error_rate:
    uses: [error_probability, bayes_error_rate]
  gaussian_boundaries:
    axes: [boundary]
  gaussian_bayes_error:
    uses: [gaussian_boundaries]
