"""Grade a whole class: a course site's download in, a gradebook and a class report out."""
