version: 1
title: Tumor diagnosis
points: 100
modules: [tumor_diagnosis]
support: [wisconsin]
data: [tumors.csv]
functions:
  fit_normals:
    axes: [class, measurement]
  log_likelihoods:
    axes: [class, case]
  case_posterior:
    axes: [class, case]
  referral_loss:
    axes: [decision, class]
  decide:
    axes: [case]
  operating_point: {}
  screening_precision: {}
  diagnose:
    axes: [case]
