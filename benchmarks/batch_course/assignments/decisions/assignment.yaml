title: Decisions
points: 40
