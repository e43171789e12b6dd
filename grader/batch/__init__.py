"""Grade a whole class: a course site's download in, a gradebook and a class report out.

`run.py` does these in order:

1. `class_list` reads the roster, and `downloads` sorts the files into hand-ins.
2. `matching` joins the two, with `owners`, into one `GradeRow` for each student.
3. `results` grades what has changed since the run that `store` remembers, through `jobs` or
   `cluster`, and writes each student's reports, `staff_page` and `graded_files`. `marks` adds
   the marks given by hand, and `marking_pages` shows the answers to those who give them.
4. `grades`, `gradebooks`, `class_report` and `feedback_zip` write the files about the whole class.
"""
