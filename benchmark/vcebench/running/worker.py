"""A worker process: takes tasks on stdin, and answers on stdout."""

import functools
import gc
import os
import pickle
import queue
import signal
import sys
import threading
from typing import BinaryIO

from vcebench.workers.tasks import END_OF_PRINTS, STOP


def main() -> None:
    # Before the slow imports, so that an early Ctrl-C is quiet. USR2 is Slurm's warning.
    stopping = threading.Event()
    for name in ("SIGINT", "SIGTERM", "SIGUSR2"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: stopping.set())
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # What a plugin prints must reach neither the replies nor the user's stdout.
    tasks: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, tasks, stopping), daemon=True).start()

    gc.disable()  # These imports make many lasting objects, not worth searching for cycles.
    from vcebench.running.cell import CellRunner
    from vcebench.training.modes import tune_process

    gc.freeze()
    gc.enable()

    def reply(message: object) -> None:
        replies.write(pickle.dumps(message))
        replies.flush()

    sys.breakpointhook = lambda *_, **__: _pass_breakpoint()
    runner = None
    while True:
        task, workplace, slot = pickle.loads(tasks.get())
        if runner is None:
            tune_process(slot.device)
            runner = CellRunner(workplace, slot, stopping.is_set, reply)
        outcome = runner.handle(task)
        os.write(2, END_OF_PRINTS)
        reply(outcome)


@functools.cache
def _pass_breakpoint() -> None:
    print("A breakpoint() was passed over. To stop there, run with --debug.")


def _listen(requests: BinaryIO, tasks: queue.SimpleQueue[bytes], stopping: threading.Event) -> None:
    """The pipe closes when the run ends or is killed, so no worker is ever orphaned."""
    try:
        while True:
            message = pickle.load(requests)
            if message == STOP:
                stopping.set()
            else:
                tasks.put(message)
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
