"""How a worker ends when it can no longer send a message."""

LOST_CONNECTION = 97
OUT_OF_MEMORY = 98
TOO_MANY_FILES = 99  # the fork server reports this for a worker that it has stopped
