version: 1
title: Train, dev and test
points: 100
modules: [dataset_splitting]
functions:
  split_indices: {}
  stratified_split: {}
  group_split: {}
  find_leaks:
    axes: [leak]
  select_and_evaluate: {}
