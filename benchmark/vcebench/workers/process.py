"""The run's end of one worker process. It imports little, so that one can be started at once."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable

from vcebench.files import cache_folder
from vcebench.workers.messages import STOP, Outcome, Progress, Slot, Task, Workplace


class Worker:
    """Starts its process on first use, and again after a crash.

    A plain subprocess, since multiprocessing would run the caller's script a second time.
    """

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._sending = threading.Lock()

    def ask(
        self, task: Task, workplace: Workplace, slot: Slot, on_progress: Callable[[Progress], None]
    ) -> Outcome:
        process = self.start()
        self._send(pickle.dumps((task, workplace, slot)))
        assert process.stdout
        try:
            while isinstance(reply := pickle.load(process.stdout), Progress):
                on_progress(reply)
        except (EOFError, pickle.UnpicklingError):
            code = process.wait()
            cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            reply = Outcome("crashed", f"The worker died ({cause}).")
        assert isinstance(reply, Outcome)
        # An error on a GPU can spoil the process for every later cell.
        spoilt = reply.status == "failed" and slot.device != "cpu"
        if spoilt or reply.status in ("crashed", "stopped"):
            self.close()
        return reply

    def start(self) -> subprocess.Popen[bytes]:
        if self._process and self._process.poll() is not None:
            self.close()
        if self._process is None:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-X", "faulthandler", "-m", "vcebench.running.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={
                    "TORCHINDUCTOR_CACHE_DIR": str(cache_folder() / "compiled"),
                    **os.environ,
                    "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
                    "OPENBLAS_NUM_THREADS": "1",  # numpy's. torch is told by its slot.
                },
            )
        return self._process

    def ask_to_stop(self) -> None:
        self._send(STOP)

    def kill(self) -> None:
        if process := self._process:
            process.kill()

    def close(self) -> None:
        with self._sending:
            process, self._process = self._process, None
        if process:
            process.communicate()  # Closing its stdin ends it.

    def _send(self, message: bytes | str) -> None:
        with self._sending, contextlib.suppress(BrokenPipeError):
            if self._process and self._process.stdin:
                pickle.dump(message, self._process.stdin)
                self._process.stdin.flush()
