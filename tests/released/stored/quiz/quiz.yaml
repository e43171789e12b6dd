format: 1
title: Every kind
seed: a stored seed
versions: 2
points: 2
scenario_files: [scenarios.yaml]
scenarios: [screening, rapid_test, drug_test, spam, fraud, faulty_parts, witness, baggage, lie_detector, plagiarism, well_water, intrusion, crop_blight, truffle_dog]
questions:
  - {kind: positive_predictive_value, wording: percentages, answer: numeric, points: 3, scenarios: [truffle_dog]}
  - {kind: joint_table, wording: counts, points: 4}
  - {kind: precision, answer: multiple_choice}
  - after_negative
  - two_tests
  - recall
  - specificity
  - accuracy_gap
  - map_decision
  - bayes_error
  - cost_decision
  - break_even_prevalence
