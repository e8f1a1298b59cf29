"""Checks on the origin of a request."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def is_local_request(connection: HTTPConnection) -> bool:
    """Both the client address and the Host header must be loopback; the second prevents DNS rebinding."""
    try:
        hostname = urlsplit(f"//{connection.headers.get('host', '')}").hostname or ""
    except ValueError:
        return False
    return is_loopback(hostname) and connection.client is not None and is_loopback(connection.client.host)


def is_cross_site_request(connection: HTTPConnection) -> bool:
    """True if a page of another origin caused the request, except by a link to `/` or `/login`."""
    headers, scope = connection.headers, connection.scope
    if site := headers.get("sec-fetch-site"):
        is_link = headers.get("sec-fetch-mode") == "navigate" and scope.get("method") == "GET"
        return site not in ("same-origin", "none") and not (is_link and scope["path"] in ("/", "/login"))
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")
