"""Running an admin's Python in Monty: a subprocess with no files or network, and limits on time and memory."""

import atexit
import io
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import pydantic_monty as monty

from postsfilter.batches import batched
from postsfilter_workflows.errors import NodeError

if TYPE_CHECKING:
    from postsfilter_workflows.context import Context

DEFAULT_MEMORY_MB = 256
# The input is allowed for on top of the limit, so that whatever one node can emit, the next can take.
_MEMORY_PER_INPUT_BYTE = 25
# More than the log keeps, so that it can say that the rest is left out.
_PRINTED_CHARACTERS = 1_100_000

_pools: list[monty.Monty] = []
_starting = threading.Lock()


class ScriptError(NodeError):
    def __init__(self, message: str, line: int | None) -> None:
        super().__init__(message)
        self.line = line


class Sandbox:
    def __init__(self, session: monty.MontySession, context: "Context", memory_mb: float) -> None:
        self._session, self._context, self._memory_mb = session, context, memory_mb

    def run(self, code: str, **inputs: Any) -> Any:
        self._context.check_time()
        printed = io.StringIO()

        def keep(_: str, text: str) -> None:
            printed.write(text[: max(_PRINTED_CHARACTERS - printed.tell(), 0)])

        try:
            return self._session.feed_run(code, inputs=inputs, print_callback=keep)
        except (monty.MontySyntaxError, monty.MontyRuntimeError) as error:
            if str(error).startswith("MemoryError"):
                raise NodeError(f"It ran out of memory: the limit is {self._memory_mb:g} MB. {error}") from None
            if str(error).startswith("TimeoutError") and "limit" in str(error):
                raise self._context.timeout_error() from None
            # Not those inside our own helpers, which an earlier feed defined.
            frames = [frame for frame in error.traceback() if frame.filename == error.traceback()[0].filename]
            message = f"SyntaxError: {error}" if isinstance(error, monty.MontySyntaxError) else str(error)
            raise ScriptError(message[:2_000], frames[-1].line if frames else None) from None
        except monty.MontyError as error:
            self._context.check_time()
            raise NodeError(f"The sandbox stopped: {error}") from None
        finally:
            for line in printed.getvalue().splitlines():
                self._context.log(line)

    def give_list(self, target: str, values: Iterator[Any]) -> None:
        """A batch at a time, so that the worker never holds a second copy of it all."""
        self.run(f"{target} = []")
        for batch in batched(values, 200):
            self.run(f"{target}.extend(_batch)", _batch=batch)


@contextmanager
def sandbox(context: "Context", memory_mb: float = DEFAULT_MEMORY_MB) -> Iterator[Sandbox]:
    limits: monty.ResourceLimits = {
        "max_feed_duration_secs": context.seconds_left,
        "max_total_sleep_secs": context.seconds_left,
        "max_memory": int(memory_mb * 2**20) + _MEMORY_PER_INPUT_BYTE * context.available_bytes(),
    }
    with _pool().checkout(limits=limits) as session:
        process_id = session.worker_pid
        with context.on_abandon(lambda: _kill(process_id)):
            yield Sandbox(session, context, memory_mb)


def _kill(process_id: int | None) -> None:
    with suppress(ProcessLookupError):
        if process_id:
            os.kill(process_id, signal.SIGTERM)


def _pool() -> monty.Monty:
    with _starting:
        if not _pools:
            _pools.append(monty.Monty(max_processes=64).__enter__())
            atexit.register(_pools[0].__exit__, None, None, None)
    return _pools[0]
