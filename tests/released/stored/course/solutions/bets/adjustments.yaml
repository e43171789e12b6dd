students:
  "0042": {extra_days: 2, reason: Illness}
  cy@example.edu: {score: 35, reason: Oral exam}
  di@example.edu: {waive_late: true, add: -1.5, reason: Agreed}
  "0046": {due: 2026-03-05 23:59, reason: Travel}
