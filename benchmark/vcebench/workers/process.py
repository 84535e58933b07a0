"""The run's end of one worker process."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable

from vcebench.files import cache_folder
from vcebench.workers.messages import STOP, Outcome, Progress, Slot, Train, Vet, Workplace


class Worker:
    """Starts its process on first use, and again after a crash.

    A plain subprocess, since multiprocessing would run the caller's script a second time.
    """

    def __init__(self, workplace: Workplace, slot: Slot) -> None:
        self.workplace, self.slot = workplace, slot
        self._process: subprocess.Popen[bytes] | None = None
        self._sending = threading.Lock()

    def ask(self, task: Vet | Train, on_progress: Callable[[Progress], None]) -> Outcome:
        process = self.start()
        self._send(pickle.dumps(task))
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
        spoilt = reply.status == "failed" and self.slot.device != "cpu"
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
                env=self._environment(),
            )
            self._send(pickle.dumps((self.workplace, self.slot)))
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

    def _environment(self) -> dict[str, str]:
        return {
            "TORCHINDUCTOR_CACHE_DIR": str(cache_folder() / "compiled"),
            **os.environ,
            "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
            "OMP_NUM_THREADS": str(self.slot.threads),
            "MKL_NUM_THREADS": str(self.slot.threads),
        }

    def _send(self, message: bytes | str) -> None:
        with self._sending, contextlib.suppress(BrokenPipeError):
            if self._process and self._process.stdin:
                pickle.dump(message, self._process.stdin)
                self._process.stdin.flush()
