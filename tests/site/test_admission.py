import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from postsfilter.site.server import admission
from postsfilter.site.server.admission import Capacity, Gate, Overloaded, identify_caller

pytestmark = pytest.mark.no_database


@pytest.mark.parametrize(
    ("path", "headers", "caller"),
    [
        ("/api/posts/", {"authorization": " BEARER  key ", "cookie": "postsfilter_session=s"}, "token key"),
        ("/mcp", {"authorization": "Token key"}, "token key"),
        # Pages take no token, and another scheme is a proxy's, so neither may buy a new share.
        ("/export/", {"authorization": "Token key", "cookie": "a=b; postsfilter_session=s"}, "session s"),
        ("/api/posts/", {"authorization": "Basic abc", "cookie": "a=b"}, "address 10.0.0.1"),
    ],
)
def test_a_caller_is_known_by_what_the_route_accepts(path, headers, caller):
    encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
    assert identify_caller({"path": path, "headers": encoded, "client": ("10.0.0.1", 1)}) == caller


@pytest.mark.parametrize(
    ("method", "path", "expected"),
    [
        *(("GET", f"/api/posts/{name}/", True) for name in ("count", "stats", "summary", "export")),
        *(("HEAD", path, True) for path in ("/api/topics/", "/totals/count/", "/totals/stats/", "/export/")),
        ("GET", "/dashboard/cards/trends/", True),
        *(("GET", path, False) for path in ("/", "/api/posts/", "/api/topics/1/", "/dashboard/", "/mcp", "/nowhere")),
        ("POST", "/api/topics/", False),
    ],
)
@pytest.mark.parametrize("prefix", ["", "/forum"])
def test_a_read_of_every_match_is_costly(method, path, expected, prefix):
    assert admission.is_costly({"method": method, "path": prefix + path, "root_path": prefix}) is expected


def test_a_request_that_waits_too_long_is_refused_and_frees_its_place(monkeypatch):
    monkeypatch.setattr(admission, "MAX_WAIT_SECONDS", 0.01)

    async def scenario():
        gate, served = Gate(Capacity(running=1, waiting=1, status=429, message="Full.")), []

        async def request():
            async with gate:
                served.append(True)

        async with gate:
            with pytest.raises(Overloaded, match=r"Full\. Try again in 5 seconds"):
                await request()
            monkeypatch.setattr(admission, "MAX_WAIT_SECONDS", 30)
            waiting = asyncio.create_task(request())
            await asyncio.sleep(0)
            assert not served
        await waiting
        assert served == [True]

    with ThreadPoolExecutor(1) as apart:
        apart.submit(asyncio.run, scenario()).result()
