"""The run's end of one worker process. It imports little, so that one can be started at once."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import IO

from vcebench.files import cache_folder
from vcebench.plugin.importing import ADDED_TO_PATH
from vcebench.workers.tasks import END_OF_PRINTS, STOP, Outcome, Progress, Slot, Task, Workplace


class Worker:
    """Starts its process on first use, and again after a crash.

    A plain subprocess, since multiprocessing would run the caller's script a second time.
    """

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._sending = threading.Lock()
        self._all_printed = threading.Semaphore(0)
        self._on_print: Callable[[str], None] = lambda _: None

    def ask(
        self,
        task: Task,
        workplace: Workplace,
        slot: Slot,
        on_progress: Callable[[Progress], None] = lambda _: None,
        on_print: Callable[[str], None] = lambda _: None,
    ) -> Outcome:
        """What the worker prints meanwhile is shown, and given to `on_print` line by line."""
        process, self._on_print = self.start(), on_print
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
        self._all_printed.acquire(timeout=5)  # A child of a dead worker may hold the pipe.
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
                [sys.executable, "-Pu", "-X", "faulthandler", "-m", "vcebench.running.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={
                    "TORCHINDUCTOR_CACHE_DIR": str(cache_folder() / "compiled"),
                    **os.environ,
                    "PYTHONPATH": os.pathsep.join(
                        str(p) for p in sys.path if p not in ADDED_TO_PATH
                    ),
                    "OPENBLAS_NUM_THREADS": "1",  # numpy's. torch is told by its slot.
                },
            )
            self._all_printed = threading.Semaphore(0)
            relayed = self._process.stderr, self._all_printed
            threading.Thread(target=self._relay, args=relayed, daemon=True).start()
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
            assert process.stdin
            assert process.stdout
            with process.stdout, contextlib.suppress(BrokenPipeError):
                process.stdin.close()  # That ends it.
                process.wait()

    def _relay(self, prints: IO[bytes], all_printed: threading.Semaphore) -> None:
        """In this process, so that the last words of a worker that crashes are kept."""
        with prints:
            for line in prints:
                if printed := line.removesuffix(END_OF_PRINTS):
                    from vcebench.messages import say  # Not before the worker has started.

                    # Of a progress bar, only the last state.
                    text = printed.decode(errors="replace").rstrip("\r\n").rpartition("\r")[2]
                    with contextlib.suppress(OSError):
                        say(text)
                        self._on_print(text)
                if printed != line:
                    all_printed.release()
        all_printed.release()

    def _send(self, message: bytes | str) -> None:
        with self._sending, contextlib.suppress(BrokenPipeError):
            if self._process and self._process.stdin:
                pickle.dump(message, self._process.stdin)
                self._process.stdin.flush()
