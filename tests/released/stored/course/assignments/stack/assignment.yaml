version: 1
title: "Stack"
points: 63  # the tests' weights must add up to this
modules: ["stack"]
data: ["words.txt"]
imports: ["numpy"]
default_visibility: visible  # of the tests that carry no @visibility
limits:
  cpu_seconds: 10
  wall_seconds: 20
  submission_seconds: 600
  memory_mb: 512
