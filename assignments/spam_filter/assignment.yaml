version: 1
title: A spam filter
points: 100
modules: [spam_filter]
support: [spambase]
data: [emails.csv]
functions:
  remove_duplicates:
    axes: [row, column]
  split_emails:
    axes: [row, column]
    uses: [remove_duplicates]
  fit_model:
    axes: [class, word]
  spam_log_odds:
    axes: [email]
  flag_spam:
    axes: [email]
  choose_smoothing:
    uses: [fit_model, spam_log_odds, flag_spam]
  filter_emails:
    axes: [email]
    uses: [remove_duplicates, split_emails, fit_model, spam_log_odds, flag_spam, choose_smoothing]
# Room for plain loops over thousands of emails, and for a leaderboard entry that trains for longer.
limits:
  cpu_seconds: 5
  wall_seconds: 20
  submission_seconds: 480
