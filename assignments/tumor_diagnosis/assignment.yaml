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
  screening_precision:
    uses: [operating_point]
  diagnose:
    axes: [case]
    uses: [fit_normals, log_likelihoods, case_posterior, decide]
