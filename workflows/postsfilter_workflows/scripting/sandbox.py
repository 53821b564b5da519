"""Running an admin's Python in Monty: a subprocess with no files or network, and limits on time and memory."""

import atexit
import io
import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pydantic_monty as monty

from postsfilter.db import batched
from postsfilter_workflows.errors import NodeError
from postsfilter_workflows.runtime.context import Context
from postsfilter_workflows.runtime.sizes import SizeLimit

logger = logging.getLogger(__name__)

DEFAULT_MEMORY_MB = 256
# The input is allowed for on top of the limit, so that whatever one node can emit, the next can take.
_MEMORY_PER_INPUT_BYTE = 25
# More than the log keeps, so that it can say that the rest is left out.
_PRINTED_CHARACTERS, _PRINTED_LINES = 1_100_000, 550
_MESSAGE_CHARACTERS = 2_000

_pools: list[monty.Monty] = []
_starting = threading.Lock()


class ScriptError(NodeError):
    """Python's own message, such as "KeyError: name"."""

    def __init__(self, message: str, line: int | None) -> None:
        super().__init__(message)
        self.line = line


class Sandbox:
    def __init__(self, session: monty.MontySession, context: Context, memory_mb: float, most_bytes: int) -> None:
        self._session, self._context, self._most_bytes = session, context, most_bytes
        self._out_of_memory = f"It ran out of memory: the limit is {memory_mb:g} MB."

    def run(self, code: str, **inputs: Any) -> Any:
        result = self._feed(code, inputs)
        # Monty counts a text once however often a list holds it, and hands it over in that form.
        SizeLimit(f"{self._out_of_memory} Its result is too large.", self._most_bytes).count(result)
        return result

    def _feed(self, code: str, inputs: dict[str, Any]) -> Any:
        self._context.check_time()
        printed = io.StringIO()

        def keep(_: str, text: str) -> None:
            printed.write(text[: max(_PRINTED_CHARACTERS - printed.tell(), 0)])

        try:
            return self._session.feed_run(code, inputs=inputs, print_callback=keep)
        except (monty.MontySyntaxError, monty.MontyRuntimeError) as error:
            raise self._failure(error) from None
        except monty.MontyError as error:
            self._context.check_time()
            logger.warning("The sandbox of %s stopped: %s", self._context.run, error)
            raise NodeError("The sandbox stopped before the work was done. The worker's log says why.") from None
        finally:
            for line in printed.getvalue().splitlines()[:_PRINTED_LINES]:
                self._context.log(line)

    def _failure(self, error: monty.MontySyntaxError | monty.MontyRuntimeError) -> NodeError:
        message = str(error)[:_MESSAGE_CHARACTERS]
        if message.startswith("MemoryError"):
            return NodeError(self._out_of_memory)
        if message.startswith("RuntimeError: result frame"):
            return NodeError("Its result is too large to leave the sandbox.")
        if message.startswith("TimeoutError") and "limit" in message:
            return self._context.timeout_error()
        # Not those inside our own helpers, which an earlier feed defined.
        frames = error.traceback()
        lines = [frame.line for frame in frames if frame.filename == frames[0].filename]
        prefix = "SyntaxError: " if isinstance(error, monty.MontySyntaxError) else ""
        return ScriptError(prefix + message, lines[-1] if lines else None)

    def give_list(self, target: str, values: Iterator[Any]) -> None:
        """A batch at a time, so that the worker never holds a second copy of it all."""
        self.run(f"{target} = []")
        for batch in batched(values, 200):
            self.run(f"{target}.extend(_batch)", _batch=batch)


@contextmanager
def sandbox(context: Context, memory_mb: float = DEFAULT_MEMORY_MB) -> Iterator[Sandbox]:
    most_bytes = int(memory_mb * 2**20) + _MEMORY_PER_INPUT_BYTE * context.available_bytes()
    limits: monty.ResourceLimits = {
        "max_feed_duration_secs": context.seconds_left,
        "max_total_sleep_secs": context.seconds_left,
        "max_memory": most_bytes,
    }
    with _pool().checkout(limits=limits) as session:
        process_id = session.worker_pid
        with context.on_abandon(lambda: _kill(process_id)):
            yield Sandbox(session, context, memory_mb, most_bytes)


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
