from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi import FastAPI, Request, WebSocket
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from sdr_app.store.users import User
from sdr_app.web import throttle
from sdr_app.web.guard import Guard, check_host
from sdr_core.errors import InputError, ServiceError

PASSWORD = "long enough"


def is_admin(request: Request):
    return request.state.user.admin


app = FastAPI()
app.get("/health")(lambda: "ok")
app.get("/is-admin")(is_admin)


@app.api_route("/", methods=["GET", "POST"])
@app.api_route("/me", methods=["GET", "POST"])
def get_user_name(request: Request):
    return request.state.user.name


@app.websocket("/socket")
async def send_user_name(websocket: WebSocket):
    await websocket.accept()
    await websocket.send_text(websocket.state.user.name)
    await websocket.close()


@pytest.fixture
def browser(store):
    with TestClient(Guard(app, store), "http://localhost:7860", client=("127.0.0.1", 1), follow_redirects=False) as c:
        yield c


@pytest.fixture
def reader(store):
    store.users.add(User("reader-a", admin=False), PASSWORD, "test")


def sign_in(browser, name="reader-a", password=PASSWORD, **options):
    return browser.post("/login", data={"username": name, "password": password}, **options)


def get_websocket_user(browser, **headers):
    with browser.websocket_connect("ws://localhost:7860/socket", headers=headers) as opened:
        return opened.receive_text()


def test_a_local_user_needs_no_account(browser):
    assert browser.post("/me", headers={"origin": "http://localhost:7860"}).json() == "reader"
    assert (
        browser.get("/me", headers={"host": "[::1]:7860", "cookie": "sdr_reader=Reader%20%C3%89"}).json() == "Reader É"
    )
    assert (browser.get("/is-admin").json(), get_websocket_user(browser)) == (True, "reader")


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "rebound.example:7860"},
        {"host": "localhost.example"},
        {"host": "[broken"},
        {"origin": "https://other.example"},
        {"origin": "http://localhost:3000"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate"},
        {"sec-fetch-site": "same-site", "sec-fetch-mode": "no-cors"},
    ],
    ids=str,
)
def test_another_web_site_can_neither_read_nor_write(browser, headers):
    assert [browser.request(method, "/me", headers=headers).status_code for method in ("GET", "POST")] == [403, 403]
    with pytest.raises(WebSocketDisconnect):
        get_websocket_user(browser, **headers)


def test_a_link_to_the_front_page_works_but_a_frame_does_not(browser):
    response = browser.get("/", headers={"sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate"})
    assert response.status_code == 200
    assert "frame-ancestors 'none'" in response.headers["content-security-policy"]
    assert response.headers["cache-control"] == "no-store"


def test_another_machine_is_refused_until_there_is_an_account(store):
    remote = TestClient(Guard(app, store), "http://localhost", client=("192.0.2.1", 1))
    assert remote.get("/me").status_code == 403
    for host in ("localhost", "127.0.0.1", "::1"):
        check_host(host, store)
    for host in ("0.0.0.0", "::", "", "sdr.example"):
        with pytest.raises(InputError, match="sdr user add"):
            check_host(host, store)
    store.users.add(User("reader-a", admin=False), PASSWORD, "test")
    check_host("0.0.0.0", store)
    assert sign_in(remote, headers={"accept": "text/html"}).json() == "reader-a"


def test_a_visitor_gets_only_the_sign_in_page_and_the_health_check(browser, reader):
    browser.cookies.update({"sdr_session": "made-up", "sdr_reader": "reader-a"})
    paths = {"/": 303, "/me": 401, "/docs": 401, "/health/": 401, "/login/x": 401, "/login": 200, "/health": 200}
    assert {path: browser.get(path).status_code for path in paths} == paths
    with pytest.raises(WebSocketDisconnect):
        get_websocket_user(browser)


def test_a_reader_is_who_they_signed_in_as_until_they_sign_out(browser, reader):
    cookie = sign_in(browser).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and "Secure" not in cookie
    browser.cookies.set("sdr_reader", "reader-b")
    assert browser.get("/me").json() == get_websocket_user(browser) == "reader-a"
    assert browser.get("/is-admin").json() is False
    assert browser.post("/me", headers={"origin": "https://other.example"}).status_code == 403
    browser.post("/logout")
    assert browser.get("/me", headers={"cookie": cookie}).status_code == 401


def test_the_cookie_is_secure_behind_a_tls_proxy(browser, reader):
    response = sign_in(browser, headers={"host": "sdr.example", "origin": "https://sdr.example"})
    assert "Secure" in response.headers["set-cookie"]


def test_removing_the_last_account_does_not_open_a_running_server(browser, reader, store):
    sign_in(browser)
    store.users.remove("reader-a", "test")
    assert browser.get("/me").status_code == 401


def test_concurrent_failed_sign_ins_are_limited(browser, reader):
    with ThreadPoolExecutor(8) as pool:
        statuses = sorted(pool.map(lambda _: sign_in(browser, password="guess").status_code, range(8)))
    assert statuses == [401] * 5 + [429] * 3
    assert sign_in(browser).status_code == 429
    assert sign_in(browser, "x" * 5000).status_code == 413


def test_the_limit_covers_an_address_that_tries_many_names_and_then_expires():
    now = [0]
    limit = throttle.Throttle(lambda: now[0])
    for name in range(throttle.MAX_FAILURES_PER_ADDRESS):
        limit.record_failure(str(name), "192.0.2.1")
    assert (limit.is_allowed("new", "192.0.2.1"), limit.is_allowed("new", "192.0.2.2")) == (False, True)
    now[0] = throttle.WINDOW_SECONDS
    assert limit.is_allowed("new", "192.0.2.1")


def test_a_database_failure_refuses_the_request_with_its_message(browser, store, monkeypatch):
    def raise_error():
        raise ServiceError("The database cannot be reached.")

    monkeypatch.setattr(store.users, "list_all", raise_error)
    response = browser.get("/me")
    assert (response.status_code, response.json()) == (503, {"detail": "The database cannot be reached."})
