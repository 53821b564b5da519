"""One HTTP request, within limits of time and size, and never to a private address by accident."""

import ipaddress
import socket
from collections.abc import Mapping
from typing import Any, NamedTuple

import urllib3

from postsfilter import conf
from postsfilter_workflows.errors import NodeError, TemporaryError
from postsfilter_workflows.runtime.context import Context

MAX_RESPONSE_BYTES = 10 * 2**20
# Names the workflows that led to a request, so that a Webhook trigger which receives it can stop a loop.
CHAIN_HEADER = "PostsFilter-Chain"
_OPTIONS: dict[str, Any] = {"retries": False, "redirect": False, "preload_content": False, "decode_content": False}
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        embedded = ipaddress.IPv4Address(int(ip) & 0xFFFF_FFFF) if ip in _NAT64 else None
        ip = ip.ipv4_mapped or ip.sixtofour or embedded or ip
    return ip.is_global and not (ip.is_multicast or ip.is_reserved or getattr(ip, "is_site_local", False))


def request(context: Context, method: str, url: str, headers: Mapping[str, str], body: bytes | None) -> Response:
    """Make a request. Redirects are not followed: one could lead to a private address or take a secret elsewhere."""
    try:
        parts = urllib3.util.parse_url(url)
    except ValueError:
        parts = urllib3.util.Url()
    if parts.scheme not in ("http", "https") or not parts.host or parts.auth:
        raise NodeError("The address must be http:// or https:// and a host, with no user name in it.")
    host = parts.host.strip("[]")
    port = parts.port or (443 if parts.scheme == "https" else 80)
    failure: Exception | None = None
    for address in _resolve(host, port):
        # Connect to the IP address that was checked, because a second DNS look-up could give a private one.
        pool = (
            urllib3.HTTPSConnectionPool(address, port, server_hostname=host, assert_hostname=host)
            if parts.scheme == "https"
            else urllib3.HTTPConnectionPool(address, port)
        )
        all_headers = {"User-Agent": "PostsFilter", **headers, "Host": str(parts.netloc)}
        timeout = urllib3.Timeout(connect=min(context.seconds_left, 15), read=context.seconds_left)
        try:
            with pool, pool.urlopen(method, parts.request_uri, body, all_headers, timeout=timeout, **_OPTIONS) as raw:
                return Response(raw.status, raw.headers, _read_body(raw, context))
        except urllib3.exceptions.ConnectTimeoutError as error:
            failure = error
        except (urllib3.exceptions.HTTPError, OSError) as error:
            context.check_time()
            raise TemporaryError(f"The request to {host} failed: {error}") from None
        except ValueError:
            # The library's message would quote the header, which may hold a secret.
            raise NodeError("A header holds a line break or another character that it may not.") from None
    raise TemporaryError(f"{host} cannot be reached: {getattr(failure, '__cause__', None) or failure}")


def _resolve(host: str, port: int) -> list[str]:
    try:
        addresses = [str(info[4][0]) for info in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError):
        raise TemporaryError(f"The host {host} was not found.") from None
    allowed = [name.strip("[]").lower() for name in conf.get_list("POSTSFILTER_HTTP_PRIVATE_HOSTS")]
    if not (host in allowed or all(map(is_public, addresses))):
        raise NodeError(f"{host} is a private address. To allow it, add it to POSTSFILTER_HTTP_PRIVATE_HOSTS.")
    return addresses


def _read_body(raw: urllib3.BaseHTTPResponse, context: Context) -> bytes:
    body = bytearray()
    while chunk := raw.read1(65_536):
        body += chunk
        context.check_time()
        if len(body) > MAX_RESPONSE_BYTES:
            raise NodeError(f"The response is larger than the limit of {MAX_RESPONSE_BYTES // 2**20} MB.")
    return bytes(body)
