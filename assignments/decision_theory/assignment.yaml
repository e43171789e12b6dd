version: 1
title: Decision theory
points: 100
parts:
  map_classification: 25
  bayes_error: 15
  risk: 20
  confusion_metrics: 20
  dataset_splitting: 20
