"""Running an admin's Python in Monty: a subprocess with no files or network, and limits on time and memory."""

import atexit
import io
import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any

import pydantic_monty as monty
from django.db.models import Sum
from django.db.models.functions import Length

from postsfilter.db import batched
from postsfilter_workflows.errors import NodeError
from postsfilter_workflows.models import ItemChunk
from postsfilter_workflows.runtime.context import Context
from postsfilter_workflows.runtime.sizes import SizeLimit

logger = logging.getLogger(__name__)

DEFAULT_MEMORY_MB = 256
# Memory for the input comes on top of the limit, so that a node can always load what the one before it produced.
_MEMORY_PER_INPUT_BYTE = 25
# These are more than the log keeps, so that the log can say that the rest is left out.
_MAX_PRINTED_CHARACTERS = 1_100_000
_MAX_PRINTED_LINES = 550
_pool_lock = threading.Lock()


class ScriptError(NodeError):
    """An exception in the sandboxed code, with Python's own message, such as "KeyError: name"."""

    def __init__(self, message: str, line: int | None) -> None:
        super().__init__(message)
        self.line = line


class Sandbox:
    def __init__(self, session: monty.MontySession, context: Context, memory_mb: float, max_bytes: int) -> None:
        self._session, self._context, self._max_bytes = session, context, max_bytes
        self._out_of_memory = f"It ran out of memory: the limit is {memory_mb:g} MB."

    def run(self, code: str, **inputs: Any) -> Any:
        self._context.check_time()
        printed = io.StringIO()

        def capture(_: str, text: str) -> None:
            printed.write(text[: max(_MAX_PRINTED_CHARACTERS - printed.tell(), 0)])

        try:
            result = self._session.feed_run(code, inputs=inputs, print_callback=capture)
        except (monty.MontySyntaxError, monty.MontyRuntimeError) as error:
            raise self._translate_error(error) from None
        except monty.MontyError as error:
            self._context.check_time()
            logger.warning("The sandbox of %s stopped: %s", self._context.run, error)
            raise NodeError("The sandbox stopped before the work was done. The worker's log says why.") from None
        finally:
            for line in printed.getvalue().splitlines()[:_MAX_PRINTED_LINES]:
                self._context.log(line)
        # Monty counts a string once however often a list repeats it, so its own limit does not bound the result.
        SizeLimit(f"{self._out_of_memory} Its result is too large.", self._max_bytes).count(result)
        return result

    def _translate_error(self, error: monty.MontySyntaxError | monty.MontyRuntimeError) -> NodeError:
        message = str(error)[:2_000]
        if message.startswith("MemoryError"):
            return NodeError(self._out_of_memory)
        if message.startswith("RuntimeError: result frame"):
            return NodeError("Its result is too large to leave the sandbox.")
        if message.startswith("TimeoutError") and "limit" in message:
            return self._context.timeout_error()
        # Skip the frames inside our own helper functions, which an earlier `run` defined.
        frames = error.traceback()
        lines = [frame.line for frame in frames if frame.filename == frames[0].filename]
        prefix = "SyntaxError: " if isinstance(error, monty.MontySyntaxError) else ""
        return ScriptError(prefix + message, lines[-1] if lines else None)

    def set_list(self, target: str, values: Iterator[Any]) -> None:
        """Assign a list in the sandbox a batch at a time, so that the worker never holds a second copy of it all."""
        self.run(f"{target} = []")
        for batch in batched(values, 200):
            self.run(f"{target}.extend(_batch)", _batch=batch)


@contextmanager
def open_sandbox(context: Context, memory_mb: float = DEFAULT_MEMORY_MB) -> Iterator[Sandbox]:
    chunks = ItemChunk.objects.filter(node_run__in=context.ancestors.values())
    input_bytes = chunks.aggregate(size=Sum(Length("data")))["size"] or 0
    max_bytes = int(memory_mb * 2**20) + _MEMORY_PER_INPUT_BYTE * input_bytes
    limits: monty.ResourceLimits = {
        "max_feed_duration_secs": context.seconds_left,
        "max_total_sleep_secs": context.seconds_left,
        "max_memory": max_bytes,
    }
    with _pool_lock:
        pool = _get_pool()
    with pool.checkout(limits=limits) as session, context.stop_signal.callback(partial(_kill, session.worker_pid)):
        yield Sandbox(session, context, memory_mb, max_bytes)


def _kill(process_id: int | None) -> None:
    with suppress(ProcessLookupError):
        if process_id:
            os.kill(process_id, signal.SIGTERM)


@cache
def _get_pool() -> monty.Monty:
    pool = monty.Monty(max_processes=64).__enter__()
    atexit.register(pool.__exit__, None, None, None)
    return pool
