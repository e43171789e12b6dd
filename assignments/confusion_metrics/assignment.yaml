version: 1
title: Confusion matrices and metrics
points: 100
modules: [confusion_metrics]
functions:
  confusion_matrix:
    axes: [true class, predicted class]
  accuracy: {}
  error_rate: {}
  chance_accuracy: {}
  precision: {}
  recall: {}
  specificity: {}
  f1_score: {}
  balanced_accuracy: {}
  positive_predictive_value: {}
