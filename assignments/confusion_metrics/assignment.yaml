version: 1
title: Confusion matrices and metrics
points: 100
modules: [confusion_metrics]
functions:
  confusion_matrix:
    axes: [true class, predicted class]
  error_rate:
    uses: [accuracy]
  specificity:
    uses: [recall]
  f1_score:
    uses: [precision, recall]
  balanced_accuracy:
    uses: [recall, specificity]
