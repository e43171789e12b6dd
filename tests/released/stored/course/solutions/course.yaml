version: 1
seed: "0042 a seed for the stored course"
timezone: America/Los_Angeles
due:
  bets: 2026-03-04 23:59
late:
  percent: 10
  per: day
  of: maximum
  grace_minutes: 15
  at_most_percent: 50
  zero_after_days: 7
submissions_per_day: 3
