version: 1
title: MAP classification
points: 100
modules: [map_classification]
functions:
  joint_distribution:
    axes: [class, value]
  evidence:
    axes: [value]
  posterior:
    axes: [class, value]
  map_rule:
    axes: [value]
  estimate_model:
    axes: [class, value]
  classify_sequence: {}
