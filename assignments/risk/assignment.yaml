version: 1
title: Loss and risk
points: 100
modules: [risk]
functions:
  zero_one_loss:
    axes: [decision, true class]
  risk_of_rule:
    uses: [conditional_risk]
  conditional_risk:
    axes: [decision, value]
  min_risk_rule:
    axes: [value]
    uses: [conditional_risk]
