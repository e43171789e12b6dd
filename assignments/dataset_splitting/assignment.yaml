version: 1
title: Train, dev and test
points: 100
modules: [dataset_splitting]
functions:
  stratified_split:
    uses: [split_indices]
  group_split:
    uses: [split_indices]
  find_leaks:
    axes: [leak]
