"""The URL, parameters, credentials and errors of each server that implements OpenAI's chat completions API."""

import base64
import ipaddress
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from sdr_core import limits
from sdr_core.errors import InputError, ServiceError
from sdr_core.settings import Settings

if TYPE_CHECKING:
    from httpx2 import Request

_USAGE = {"stream_options": {"include_usage": True}}
_OPENAI_REASONING = re.compile(r"(openai/)?(gpt-[5-9]|o\d)")
_HOST = re.compile(rb"([\w:-]{1,63}\.)*[\w:-]{1,63}\.?")
_MAX_DETAIL_CHARACTERS = 200
_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Provider:
    url: str = ""
    key_variable: str = "SDR_API_KEY"
    seed_field: str | None = "seed"
    length_field: str = "max_tokens"
    max_tokens: int = limits.DRAFT_TOKENS
    """Much larger than a report, because hidden reasoning tokens count against it."""
    fields: Mapping[str, object] = field(default_factory=lambda: _USAGE)


PRESETS = {
    "openai": Provider(
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        length_field="max_completion_tokens",
        fields={**_USAGE, "store": False},
    ),
    "gemini": Provider("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", seed_field=None),
    "mistral": Provider("https://api.mistral.ai/v1", "MISTRAL_API_KEY", seed_field="random_seed", fields={}),
}
# A small model can repeat itself until it reaches max_tokens.
SELF_HOSTED = Provider(max_tokens=512)


@dataclass(frozen=True)
class Failure:
    message: str
    is_transient: bool = False
    retry_after_seconds: float = 0
    is_input_error: bool = False


@dataclass(frozen=True)
class Endpoint:
    url: str
    model: str
    provider: Provider = SELF_HOSTED
    login: str = field(default="", repr=False)
    """The `user:password` that was removed from the URL."""
    timeout: float = _TIMEOUT_SECONDS
    """The maximum interval between tokens, in seconds."""

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def destination(self) -> str | None:
        """The host name, or `None` for a loopback address."""
        name = urlsplit(self.url).hostname or ""
        try:
            return None if ipaddress.ip_address(name).is_loopback else name
        except ValueError:
            return None if name == "localhost" else name

    @property
    def name(self) -> str:
        """Safe to display and to store. A server may name its model by a path, with either kind of slash."""
        return f"{PureWindowsPath(self.model).name} at {self.host}"

    @property
    def key_variable(self) -> str:
        """A provider's key is sent only to that provider's URL."""
        return (self.provider if self.url == self.provider.url else SELF_HOSTED).key_variable

    @property
    def key(self) -> str:
        return os.environ.get(self.key_variable, "").strip()

    def build_parameters(self, settings: Settings, seed: int) -> dict[str, object]:
        """The request body of one draft, without `model` and `messages`."""
        provider = self.provider
        fields = {**provider.fields, **({provider.seed_field: seed} if provider.seed_field else {})}
        if _OPENAI_REASONING.match(self.model):
            length = settings.max_tokens or limits.DRAFT_TOKENS
            return {**fields, "max_completion_tokens": length, "reasoning_effort": "low"}
        length = settings.max_tokens or provider.max_tokens
        return {**fields, provider.length_field: length, "temperature": settings.temperature}

    def build_client_options(self, http_client_type: type) -> dict[str, Any]:
        """Arguments for an `openai` client that reads no URL or key from the environment."""
        client = http_client_type(
            auth=self._authorize_request, follow_redirects=False, trust_env=self.destination is not None
        )
        return {"base_url": self.url, "api_key": "unused", "max_retries": 0, "http_client": client}

    def _authorize_request(self, request: Request) -> Request:
        # The client adds headers that describe this machine, and others from OPENAI_* variables.
        allowed = {"host", "accept", "content-type", "content-length", "user-agent"}
        if self.key_variable == "OPENAI_API_KEY":
            allowed |= {"openai-organization", "openai-project"}
        for name in set(request.headers) - allowed:
            del request.headers[name]
        if self._credential:
            request.headers["authorization"] = f"{'Basic' if self.login else 'Bearer'} {self._credential}"
        return request

    @property
    def _credential(self) -> str:
        return base64.b64encode(self.login.encode()).decode() if self.login else self.key

    def classify_error(self, error: Exception) -> Failure:
        import httpx2
        import openai

        server = f"The server at {self.host}"
        if isinstance(error.__cause__, httpx2.ConnectError):
            return Failure(f"{server} could not be reached: {self.redact_text(str(error.__cause__))}.")
        if isinstance(error, openai.APITimeoutError):
            return Failure(f"{server} timed out.", is_transient=True)
        if isinstance(error, openai.APIConnectionError) or not isinstance(error, openai.APIError):
            return Failure(f"{server} closed the connection.", is_transient=True)
        detail = self.redact_text(_extract_message(error.body)) or "no reason given"
        if not isinstance(error, openai.APIStatusError):
            return Failure(f"{server} failed during generation: {detail}.", is_transient=True)

        status, body = error.status_code, str(error.body)
        # Gemini returns 400 for an invalid key.
        if status == 401 or (status == 400 and "API key" in body):
            secret = "the login in its URL" if self.login else f"the API key in {self.key_variable}"
            return Failure(f"{server} {'rejected' if self._credential else 'needs'} {secret}.", is_input_error=True)
        if status < 400:
            return Failure(f"{server} redirects, and SDR follows no redirect: pass the final URL.", is_input_error=True)
        # Gemini's message is the same for the daily and the per-minute quota. Only the quota id distinguishes them.
        if status == 429 and re.search("insufficient_quota|PerDay", body):
            return Failure(f"{server} reports that the account's quota is exhausted.")
        retry_after = re.fullmatch(r"(\d+\.?\d*)", error.response.headers.get("retry-after", ""))
        retry_after = retry_after or re.search(r"retryDelay\W+(\d+\.?\d*)s", body)
        delay = float(retry_after[1]) if retry_after else 0
        if status == 429:
            return Failure(f"{server} is over its rate limit (429): retry later, or reduce k.", True, delay)
        is_transient = status == 408 or status >= 500
        return Failure(f"{server} returned {status}: {detail}.", is_transient, delay, not is_transient)

    def redact_text(self, text: str) -> str:
        """Truncate `text` to one line, and mask every word that contains 4 consecutive characters of a credential."""
        parts = {secret[i : i + 4] for secret in (self._credential, self.login) for i in range(len(secret) - 3)}
        words = "".join(c if c.isprintable() else " " for c in text[: 2 * _MAX_DETAIL_CHARACTERS]).split()
        masked = ("***" if any(part in word for part in parts) else word for word in words)
        return " ".join(masked)[:_MAX_DETAIL_CHARACTERS].rstrip(". ")


def _extract_message(body: object) -> str:
    """The message in an error response. Gemini wraps it in an array, and Mistral nests a list of details in it."""
    if isinstance(body, list):
        return _extract_message(body[0]) if body else ""
    if isinstance(body, dict):
        if "loc" in body:
            return f"{body.get('msg')} at {body['loc']}"
        return _extract_message(body.get("error") or body.get("message") or body.get("detail"))
    return str(body or "")


def resolve_endpoint(model: str | None, endpoint: str | None) -> Endpoint | None:
    """The server that `--model` and `--endpoint` name, or `None` for a model that runs in this process.

    >>> resolve_endpoint("openai/clip-vit-base-patch32", None) is None
    True
    >>> resolve_endpoint("served", "http://localhost:8000").url
    'http://localhost:8000/v1'
    """
    prefix, colon, rest = (model or "").partition(":")
    provider = PRESETS.get(prefix.lower(), SELF_HOSTED) if colon else SELF_HOSTED
    if provider is not SELF_HOSTED:
        model = rest.strip()
        if not model:
            raise InputError(f"model must have a name after '{prefix}:', as in openai:gpt-6-luna.")
    elif endpoint is None:
        return None
    url, login = _parse_url(provider.url if endpoint is None else endpoint)
    timeout = os.environ.get("SDR_ENDPOINT_TIMEOUT") or str(_TIMEOUT_SECONDS)
    if not timeout.isdecimal() or int(timeout) == 0:
        raise InputError(f"SDR_ENDPOINT_TIMEOUT must be a positive integer of seconds, got {timeout!r}.")
    resolved = Endpoint(url, model or "", provider, login, int(timeout))
    if url == provider.url and not resolved.key:
        raise InputError(f"Set {resolved.key_variable} to your API key to draft with {model}.")
    if not re.fullmatch("[ -~]*", resolved.key):
        raise InputError(f"{resolved.key_variable} must contain only printable ASCII characters.")
    return resolved if model else replace(resolved, model=_fetch_model_name(resolved))


def _parse_url(text: str) -> tuple[str, str]:
    """The base URL without its login, and the login. Error messages omit `text`, which may contain a password."""
    import httpx2

    invalid_url = InputError("endpoint must be a URL such as http://localhost:8000/v1.")
    try:
        url = httpx2.URL(text.strip())
    except httpx2.InvalidURL, ValueError:
        raise invalid_url from None
    if url.scheme not in ("http", "https") or not _HOST.fullmatch(url.raw_host) or not 0 < (url.port or 80) < 2**16:
        raise invalid_url
    if url.query or url.fragment:
        raise InputError(f"The endpoint URL must have no query or fragment: pass a key in {SELF_HOSTED.key_variable}.")
    path = url.raw_path.decode().rstrip("/?").removesuffix("/chat/completions") if url.path.strip("/") else "/v1"
    return f"{url.scheme}://{url.netloc.decode()}{path}", f"{url.username}:{url.password}" if url.userinfo else ""


def _fetch_model_name(endpoint: Endpoint) -> str:
    import openai

    try:
        with openai.OpenAI(
            **endpoint.build_client_options(openai.DefaultHttpxClient), timeout=endpoint.timeout
        ) as client:
            names = [str(model.id) for model in client.models.list().data]
    except openai.NotFoundError, AttributeError, TypeError, ValueError:
        names = []
    except openai.APIError as error:
        failure = endpoint.classify_error(error)
        raise (InputError if failure.is_input_error else ServiceError)(failure.message) from None
    if len(names) != 1:
        model_list = endpoint.redact_text(", ".join(names)) or "no models"
        raise InputError(f"--model is required: the server at {endpoint.host} lists {model_list}.")
    return names[0]
