import asyncio
from concurrent.futures import ThreadPoolExecutor
from threading import Event, current_thread

import pytest
from asgiref.sync import sync_to_async

from postsfilter.site.server.threads import ThreadPool

pytestmark = pytest.mark.no_database


def test_a_thread_is_used_again_but_not_while_an_abandoned_view_runs_in_it():
    pool, may_end = ThreadPool(), Event()

    async def request():
        async with pool.thread():
            return await sync_to_async(current_thread)()

    async def abandoned(has_left):
        async with pool.thread():
            begun, loop = asyncio.Event(), asyncio.get_running_loop()
            slow = sync_to_async(lambda: (loop.call_soon_threadsafe(begun.set), may_end.wait(30)))
            view = asyncio.ensure_future(slow())
            await begun.wait()
            view.cancel()
            has_left.set()

    async def scenario():
        first = await request()
        assert await request() is first
        ending = asyncio.ensure_future(abandoned(has_left := asyncio.Event()))
        await has_left.wait()
        assert await request() is not first
        may_end.set()
        await ending

    with ThreadPoolExecutor(1) as apart:
        apart.submit(asyncio.run, scenario()).result()
