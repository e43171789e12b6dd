version: 1
# Hidden cases derive from this. Change it before you teach with a copy of the course.
seed: "heron-4172-quartz-9058"
