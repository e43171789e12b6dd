<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="metrics" tests="2" failures="1" errors="0">
  <testsuite name="metrics" tests="2" failures="1" errors="0" skipped="0">
    <testcase classname="metrics.accuracy" name="accuracy: Is the share on the diagonal.">
      <system-out>Points: 4 / 4
Picture:  Each class&#39;s density, weighted by its prior.
          true boundary: 1.59.
          your boundary: 1.</system-out>
    </testcase>
    <testcase classname="metrics.recall" name="recall: Reads the row.">
      <failure message="recall could not be loaded.">Points: 0 / 3
recall could not be loaded.</failure>
    </testcase>
    <system-out>Metrics
Graded: metrics.py

  accuracy  4 / 4  passed
  recall    0 / 3  failed

Score: 4 / 7

ERROR: SyntaxError: expected &#39;:&#39;. Fix this line; the rest of the file was graded.
    metrics.py, line 12
        def recall(confusion)

Fix next: recall
  Failed: Reads the row.
  recall could not be loaded.
</system-out>
  </testsuite>
</testsuites>
