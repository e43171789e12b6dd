"""Start and stop workers: forked from a server and confined on Linux, plainly spawned elsewhere.

| | In the tests' process | In the new process |
|---|---|---|
| Linux | `fork_server.py` | `server.py` |
| macOS, Windows | `spawned.py` | `spawned_worker.py` |
"""

from grader.sandbox.launch.launcher import CAN_FORK, Launcher, LaunchSettings


def start_launcher(settings: LaunchSettings) -> Launcher:
    """Return this platform's launcher, without waiting until it is ready."""
    if CAN_FORK:
        from grader.sandbox.launch.fork_server import start_server

        return start_server(settings)
    from grader.sandbox.launch.spawned import Spawner

    return Spawner(settings)
