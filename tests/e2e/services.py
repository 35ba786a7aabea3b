"""Stand-ins for Pyroscope and Google's services, on loopback. They hold requests to the published
rules and default limits, and share no code with pyprof."""

import base64
import contextlib
import gzip
import json
import queue
import re
import secrets
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qs

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding

from harness import wait_until
from pprof import Profile, message_class


class Request(NamedTuple):
    method: str
    path: str
    headers: object
    body: bytes
    time: float
    connection: object


class Reply(NamedTuple):
    status: int
    body: object = b""
    headers: tuple = ()


STALL = "accept the request and never answer"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        with contextlib.suppress(OSError):  # pyprof may hang up at any moment.
            super().handle()

    def serve(self):
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        request = Request(
            self.command, self.path, self.headers, body, time.monotonic(), self.connection
        )
        reply = self.server.reply_to(request) if len(body) == length else STALL
        if reply is STALL:
            self.server.closing.wait()
            self.close_connection = True
            return
        status, body, headers = reply
        if isinstance(body, dict):
            body, headers = (
                json.dumps(body).encode(),
                [("Content-Type", "application/json"), *headers],
            )
        self.send_response(status)
        for name, value in [("Content-Length", len(body)), *headers]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = serve

    def log_message(self, *_):
        pass


class Service(ThreadingHTTPServer):
    """Answers with the replies in `script`, then with `always` if that is set, and else properly.
    A request that breaks a rule gets 400 and fails the test."""

    def __init__(self, listening=True, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http{'s' if certificate else ''}://{self.host}"
        self.requests, self.uploads, self.violations, self.script = [], [], [], []
        self.always, self.listening, self.closing = None, False, threading.Event()
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        if listening:
            self.listen()

    def listen(self):
        self.server_activate()
        self.listening = True
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *exception):
        self.closing.set()
        if self.listening:
            self.shutdown()
        self.socket.close()
        assert not self.violations

    def reply_to(self, request):
        scripted = self.script.pop(0) if self.script else self.always
        self.requests.append(request)
        try:
            return scripted or self.answer(request)
        except Exception as violation:
            self.violations.append(violation)
            return Reply(400, {"code": "invalid_argument", "message": repr(violation)})

    def wait_for(self, count):
        wait_until(lambda: len(self.uploads) >= count or self.violations, f"{count} uploads came")


class Upload(NamedTuple):
    kind: str
    labels: dict
    profile: Profile
    deployment: dict = None


PushRequest = message_class(
    {
        "PushRequest": "series:Series*",
        "Series": "labels:Pair* samples:Raw*",
        "Pair": "name:string value:string",
        "Raw": "raw_profile:bytes id:string",
    },
    "PushRequest",
)


class Pyroscope(Service):
    TYPES = (("process_cpu", "cpu"), ("wall", "wall"), ("task", "task"))
    authorization = tenant = None

    def answer(self, request):
        assert (request.method, request.path) == ("POST", "/push.v1.PusherService/Push")
        assert request.headers["Content-Type"] == "application/proto"
        given = request.headers["Authorization"], request.headers["X-Scope-OrgID"]
        if given != (self.authorization, self.tenant):
            return Reply(401, {"code": "unauthenticated", "message": f"who is {given[0]}?"})
        (series,) = PushRequest.FromString(request.body).series
        labels = {pair.name: pair.value for pair in series.labels}
        assert len(labels) == len(series.labels) <= 30 and labels["service_name"]
        for name, value in labels.items():
            assert re.fullmatch(r"[a-zA-Z_]\w{0,1023}", name, re.ASCII)
            assert 0 < len(value.encode()) <= 2048
        (sample,) = series.samples
        assert len(gzip.decompress(sample.raw_profile)) < 2 << 20, "larger than the burst"
        profile = Profile(sample.raw_profile)
        kind = dict(self.TYPES)[labels.pop("__name__")]
        assert profile.types == [profile.period_type] == [f"{kind}/nanoseconds"]
        assert 0 < len(profile) <= 16000 and profile.duration > 0
        assert -600 < time.time() - profile.start_time < 3600
        for entry in profile:
            assert len(entry.frames) <= 1000 and entry.values[kind] > 0
            assert not entry.labels, "each would multiply the series"

        def identity(upload):
            return upload.kind, upload.labels, round(upload.profile.start_time, 4)

        upload = Upload(kind, labels, profile)
        if identity(upload) not in map(identity, self.uploads):  # The server drops such a copy.
            self.uploads.append(upload)
        return Reply(200)

    def profiles(self, kind):
        return [upload.profile for upload in self.uploads if upload.kind == kind]


def google_error(code, message, retry_delay=None):
    details = [{"@type": "type.googleapis.com/google.rpc.DebugInfo"}]
    if retry_delay:
        details += [
            {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": retry_delay}
        ]
    return Reply(code, {"error": {"code": code, "message": message, "details": details}})


def from_base64url(text):
    assert re.fullmatch(r"[\w-]+", text, re.ASCII)
    return base64.urlsafe_b64decode(text + "==")


class GoogleAccounts(Service):
    """The token endpoint and the metadata server."""

    SCOPE = "https://www.googleapis.com/auth/monitoring.write"
    EMAIL = "profiler@key-project.iam.example"
    USER = (
        ("client_id", "id.example"),
        ("client_secret", "s&e=c r+t"),
        ("refresh_token", "1//a%b"),
    )
    lifetime = 3599

    def __init__(self, key):
        super().__init__()
        self.key, self.expiries, self.flows = key, {}, []
        self.metadata = {
            "project/project-id": "metadata-project",
            "instance/zone": "projects/123/zones/europe-west1-b",
            "instance/name": "node-7",
        }

    def key_file(self):
        encoding, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
        pem = self.key.private_bytes(encoding, form, serialization.NoEncryption())
        return {
            "type": "service_account",
            "project_id": "key-project",
            "private_key_id": "key-1",
            "private_key": pem.decode(),
            "client_email": self.EMAIL,
            "token_uri": f"{self.url}/token",
        }

    def grant(self, flow):
        token = f"ya29.{secrets.token_urlsafe()}"
        self.expiries[f"Bearer {token}"] = time.monotonic() + self.lifetime
        self.flows.append(flow)
        lifetime = str(self.lifetime) if flow == "user" else self.lifetime  # Both forms occur.
        return Reply(200, {"access_token": token, "expires_in": lifetime, "token_type": "Bearer"})

    def check_assertion(self, assertion):
        message, _, signature = assertion.rpartition(".")
        scheme = padding.PKCS1v15(), hashes.SHA256()
        self.key.public_key().verify(from_base64url(signature), message.encode(), *scheme)
        header, claims = (json.loads(from_base64url(part)) for part in message.split("."))
        assert header == {"alg": "RS256", "typ": "JWT", "kid": "key-1"}
        assert (claims["iss"], claims["scope"]) == (self.EMAIL, self.SCOPE)
        assert claims["aud"] == "https://oauth2.googleapis.com/token"
        assert claims["iat"] <= time.time() < claims["exp"] <= claims["iat"] + 3600

    def answer(self, request):
        assert "Authorization" not in request.headers
        if request.method == "GET":
            assert request.headers["Metadata-Flavor"] == "Google"
            key = re.fullmatch(r"/computeMetadata/v1/([^?]+)(\?.*)?", request.path)[1]
            if key == "instance/service-accounts/default/token":
                return self.grant("metadata")
            return Reply(200, self.metadata[key].encode()) if key in self.metadata else Reply(404)
        assert request.path == "/token"
        assert request.headers["Content-Type"] == "application/x-www-form-urlencoded"
        form = {name: value for name, (value,) in parse_qs(request.body.decode()).items()}
        if "assertion" not in form:
            assert form == {"grant_type": "refresh_token", **dict(self.USER)}
            return self.grant("user")
        assert form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"
        self.check_assertion(form["assertion"])
        return self.grant("key")


class CloudProfiler(Service):
    """A long poll lasts until the test puts a Reply, or a type and a duration, into `turns`, or
    into its service's own queue in `turns_of`."""

    def __init__(self, accounts):
        super().__init__()
        self.accounts, self.turns, self.turns_of = accounts, queue.Queue(), {}
        self.polls, self.orders, self.bad_tokens = [], {}, 0
        self.environment = {
            "GCE_METADATA_HOST": accounts.host,
            "PYPROF_CLOUD_TOKEN_URL": f"{accounts.url}/token",
            "PYPROF_CLOUD_API_URL": self.url,
        }

    def answer(self, request):
        if self.accounts.expiries.get(request.headers["Authorization"], 0) < request.time:
            self.bad_tokens += 1
            return google_error(401, "Request had invalid authentication credentials.")
        assert request.headers["Content-Type"] == "application/json"
        assert request.headers["x-goog-api-format-version"] == "2"
        body = json.loads(request.body)
        deployment = body["deployment"]
        assert set(deployment) == {"projectId", "target", "labels"}
        assert re.fullmatch(r"[a-z][-a-z0-9:.]{4,61}[a-z0-9]", deployment["projectId"])
        assert re.fullmatch(r"[a-z0-9]([-a-z0-9_.]{0,253}[a-z0-9])?", deployment["target"])
        labels = [*deployment["labels"].items(), *body.get("labels", {}).items()]
        for name, value in labels:
            assert re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", name)
            assert len(value.encode()) <= 512
        assert sum(len((name + value).encode()) for name, value in labels) <= 1024

        profiles = f"projects/{deployment['projectId']}/profiles"
        if (request.method, request.path) == ("POST", f"/v2/{profiles}"):
            assert body == {"deployment": deployment, "profileType": ["CPU", "WALL"]}
            self.polls.append(request)
            return self.await_turn(profiles, deployment)
        if request.method == "PATCH":
            name = body.pop("name")
            assert request.path == f"/v2/{name}"
            if name not in self.orders:
                return google_error(404, "no such profile")
            assert self.orders.pop(name) == (body["profileType"], deployment)
        else:
            assert (request.method, request.path) == ("POST", f"/v2/{profiles}:createOffline")
        return self.store(body)

    def await_turn(self, profiles, deployment):
        turn = self.turns_of.get(deployment["target"], self.turns).get()
        if isinstance(turn, Reply):
            return turn
        name = f"{profiles}/{secrets.token_hex(8)}"
        self.orders[name] = turn[0], deployment
        order = {"name": name, "profileType": turn[0], "duration": turn[1]}
        return Reply(200, {**order, "deployment": deployment})

    def store(self, body):
        assert set(body) == {"deployment", "profileType", "duration", "profileBytes", "labels"}
        data = base64.b64decode(body.pop("profileBytes"), validate=True)
        profile, kind = Profile(data), {"CPU": "cpu", "WALL": "wall"}[body["profileType"]]
        assert len(data) <= 4 << 20
        assert profile.types == ["samples/count", f"{kind}/nanoseconds"]
        assert profile.period_type == profile.types[1]
        seconds = re.fullmatch(r"(\d+(\.\d{1,9})?)s", body["duration"])[1]
        assert abs(float(seconds) - profile.duration) < 0.002
        self.uploads.append(Upload(kind, body.pop("labels"), profile, body["deployment"]))
        return Reply(200, body)
