"""Chooses the proxy for an address.

httpx reads every proxy variable at once, and fails on entries that other tools accept, such as an
IPv6 range in NO_PROXY. So we pick the one setting that applies, and give it only that.
"""

import ipaddress
import re
from urllib.parse import SplitResult, urlsplit


def proxy_for(url: str) -> str | None:
    # It is slow to import. On macOS it also reads the system's settings.
    from urllib.request import getproxies, proxy_bypass

    target, settings = urlsplit(url), getproxies()
    proxy = (settings.get(target.scheme) or settings.get("all") or "").strip()
    exceptions = re.findall(r"[^\s,;]+", settings.get("no", "").lower())
    if not proxy or any(_covers(entry, target) for entry in exceptions):
        return None
    if not exceptions and proxy_bypass(target.hostname or ""):
        return None
    # GNOME's proxy settings export `socks://`.
    return re.sub(r"\Asocks://", "socks5://", proxy) if "://" in proxy else f"http://{proxy}"


def _covers(entry: str, target: SplitResult) -> bool:
    """Say whether one entry of NO_PROXY names the target, its domain or its network."""
    host = target.hostname or ""
    port = target.port or (443 if target.scheme == "https" else 80)
    name = entry.removeprefix(f"{target.scheme}://").rstrip("/").removesuffix(f":{port}")
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(name.strip("[]"), strict=False)
    except ValueError:
        return name == "*" or f".{host}".endswith(f".{name.lstrip('*.')}")
