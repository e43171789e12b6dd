# priorgrade quiz make examples/quiz/quiz.yaml --out build/quiz
format: 2
title: "Quiz 2: reading a test result"
seed: example  # for a real quiz, choose one that students cannot guess
versions: 3
points: 2
scenario_files: [scenarios.yaml]
scenarios: [screening, spam, witness, faulty_parts, truffle_dog]
questions:
  - kind: positive_predictive_value
    wording: percentages
    answer: numeric
    points: 3
  - kind: joint_table
    wording: counts
    points: 4
  - kind: precision
    answer: multiple_choice
  - kind: two_tests
    scenarios: [witness, truffle_dog]
    answer: numeric
  - cost_decision
