# A scenario of one's own. The figures are invented.
format: 1
scenarios:
  truffle_dog:
    intro: A farmer leads a trained dog past every oak in a wood.
    one: an oak
    many: oaks
    condition: hides a truffle
    no_condition: hides nothing
    positive: makes the dog bark
    negative: leaves the dog silent
    test: the dog
    second_test: a second dog
    act: dig under it
    wait: walk on
    miss_cost: [2, 20]
    false_alarm_cost: 1
    prevalence: [3%, 20%]
    sensitivity: [65%, 95%]
    specificity: [75%, 96%]
