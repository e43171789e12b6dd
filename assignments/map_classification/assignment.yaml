version: 1
title: MAP classification
points: 100
modules: [map_classification]
functions:
  joint_distribution:
    axes: [class, value]
  evidence:
    axes: [value]
    uses: [joint_distribution]
  posterior:
    axes: [class, value]
    uses: [joint_distribution, evidence]
  map_rule:
    axes: [value]
    uses: [joint_distribution, evidence, posterior]
  estimate_model:
    axes: [class, value]
  classify_sequence:
    uses: [joint_distribution, evidence, posterior, map_rule]
