"""A GitHub on loopback: one repository's issues and labels, with paging, ETags and both limits.

Where MUSTER_GITHUB_OPENAPI names `api.github.com.json` of npm's `@octokit/openapi`, every request
and reply is also checked against that description.
"""

import hashlib
import json
import os
import re
import threading
import time
from datetime import UTC, datetime, timedelta
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

TOKEN = "ghp_fake"
REPO = "acme/shop"
DESCRIPTION = os.environ.get("MUSTER_GITHUB_OPENAPI")

ISSUE = "/issues/{issue_number}"
ROUTES = {
    ("GET", "/issues"): "_list_issues",
    ("POST", "/issues"): "_create_issue",
    ("GET", ISSUE): "_get_issue",
    ("PATCH", ISSUE): "_edit_issue",
    ("POST", f"{ISSUE}/sub_issues"): "_adopt",
    ("DELETE", f"{ISSUE}/sub_issue"): "_disown",
    ("GET", "/labels"): "_list_labels",
    ("POST", "/labels"): "_create_label",
    ("GET", "/labels/{name}"): "_get_label",
    ("PATCH", "/labels/{name}"): "_edit_label",
}


class Seen(NamedTuple):
    method: str
    path: str
    body: dict | None
    status: int


class Problem(Exception):
    def __init__(self, status, message, headers=None):
        self.reply = status, headers or {}, {"message": message}


class FakeGitHub:
    def __init__(self):
        self.issues, self.labels, self.seen, self.violations = {}, {}, [], []
        self.gone = {}
        """The number of a deleted or transferred issue → its status."""
        self.can_push = True
        self.remaining = 5_000
        self.writes_left = 80
        self._moment = datetime(2026, 1, 5, 9, 0, tzinfo=UTC)
        self._faults, self._lock = [], threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.base = f"{self.url}/repos/{REPO}"
        self.environment = {"MUSTER_GITHUB_URL": self.url, "GITHUB_TOKEN": TOKEN}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        assert not self.violations

    @property
    def writes(self):
        return [f"{each.method} {each.path}" for each in self.seen if each.method != "GET"]

    def fail(self, how, on):
        """Spoil the next request whose method is `on`.

        `drop` runs it and hangs up; a (status, headers, body) is sent instead of running it.
        """
        self._faults.append((how, on))

    def issue(self, title, **fields):
        number = len(self.issues) + len(self.gone) + 1
        issue = {"number": number, "id": 9_000 + number, "title": title, "body": None}
        issue |= {"state": "open", "state_reason": None, "labels": [], "assignees": []}
        issue |= {"user": "ada", "author_association": "MEMBER", "parent": None}
        self.issues[number] = issue
        self.edit(number, **fields)
        issue["created_at"] = issue["updated_at"]
        return issue

    def edit(self, number, **fields):
        self._moment += timedelta(seconds=1)
        if "labels" in fields:
            fields["labels"] = [self.label(name)["name"] for name in fields["labels"]]
        self.issues[number] |= fields | {"updated_at": self._moment.strftime("%Y-%m-%dT%H:%M:%SZ")}

    def remove(self, number, status=410):
        del self.issues[number]
        self.gone[number] = status

    def label(self, name, **fields):
        new = {"id": 500 + len(self.labels), "name": name, "color": "ededed", "description": None}
        return self.labels.setdefault(name.lower(), new | fields)

    def answer(self, method, target, headers, body):
        """The status, headers and body, or None to hang up."""
        with self._lock:
            fault = next((each for each in self._faults if each[1] == method), None)
            if fault:
                self._faults.remove(fault)
            url = urlsplit(target)
            path = url.path.removeprefix(f"/repos/{REPO}")
            try:
                spoilt = fault and fault[0] != "drop"
                reply = fault[0] if spoilt else self._serve(method, path, url.query, headers, body)
            except Problem as problem:
                reply = problem.reply
            self.seen.append(Seen(method, path, body, reply[0]))
            limits = {"x-ratelimit-remaining": self.remaining}
            limits["x-ratelimit-reset"] = int(time.time()) + 1800
            return None if fault and not spoilt else (reply[0], limits | reply[1], reply[2])

    def _serve(self, method, path, query, headers, body):
        if headers["Authorization"] != f"Bearer {TOKEN}":
            raise Problem(401, "Bad credentials")
        if not headers["User-Agent"] or headers["X-GitHub-Api-Version"] != "2022-11-28":
            raise Problem(400, "A User-Agent and a supported version are required")
        if self.remaining == 0:
            raise Problem(403, "API rate limit exceeded")
        if method != "GET":
            if self.writes_left == 0:
                raise Problem(403, "You have exceeded a secondary rate limit", {"retry-after": 30})
            self.writes_left -= 1
        for (verb, template), handler in ROUTES.items():
            if verb == method and (
                found := re.fullmatch(re.sub("{.*}", "([^/]+)", template), path)
            ):
                arguments = dict(parse_qsl(query))
                status, result = getattr(self, handler)(
                    *map(unquote, found.groups()), body or arguments
                )
                more = {}
                if isinstance(result, list):
                    result, more = self._page(result, path, arguments)
                self.violations += violations(method, template, arguments, body, status, result)
                etag = f'W/"{hashlib.sha256(json.dumps(result).encode()).hexdigest()}"'
                if method == "GET" and headers["If-None-Match"] == etag:
                    return 304, {"etag": etag}, None
                self.remaining -= 1
                return status, more | {"etag": etag}, result
        raise Problem(404, "Not Found")

    def _page(self, rows, path, query):
        size, number = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        following = f'<{self.base}{path}?{urlencode(query | {"page": number + 1})}>; rel="next"'
        view = self._issue_view if path == "/issues" else self._label_view
        page = [view(row) for row in rows[(number - 1) * size : number * size]]
        return page, {"link": following} if len(rows) > number * size else {}

    def _list_issues(self, query):
        state, order = query.get("state", "open"), f"{query.get('sort', 'created')}_at"
        found = [issue for issue in self.issues.values() if state in ("all", issue["state"])]
        found.sort(key=lambda issue: issue[order], reverse=query.get("direction") != "asc")
        return 200, found

    def _create_issue(self, body):
        return 201, self._issue_view(self.issue(**self._permitted(body), user="muster-bot"))

    def _get_issue(self, number, _):
        return 200, self._issue_view(self._require(number))

    def _edit_issue(self, number, body):
        issue, fields = self._require(number), self._permitted(body)
        reason = fields.pop("state_reason", None)
        if fields.get("state", issue["state"]) != issue["state"]:
            fields["state_reason"] = (
                (reason or "completed") if issue["state"] == "open" else "reopened"
            )
        self.edit(issue["number"], **fields)
        return 200, self._issue_view(issue)

    def _adopt(self, number, body):
        parent, child = self._require(number), self._by_id(body["sub_issue_id"])
        if child["parent"] and not body.get("replace_parent"):
            raise Problem(422, "Sub issue may only have one parent")
        child["parent"] = parent["number"]
        return 201, self._issue_view(parent)

    def _disown(self, number, body):
        parent, child = self._require(number), self._by_id(body["sub_issue_id"])
        if child["parent"] != parent["number"]:
            raise Problem(400, "That is not a sub-issue of this issue")
        child["parent"] = None
        return 200, self._issue_view(parent)

    def _list_labels(self, _):
        return 200, sorted(self.labels.values(), key=lambda label: label["name"])

    def _create_label(self, body):
        if body["name"].lower() in self.labels:
            raise Problem(422, "Validation Failed")
        return 201, self._label_view(self.label(**body))

    def _get_label(self, name, _):
        if name.lower() not in self.labels:
            raise Problem(404, "Not Found")
        return 200, self._label_view(self.labels[name.lower()])

    def _edit_label(self, name, body):
        self._get_label(name, None)
        label, fields = self.labels.pop(name.lower()), dict(body)
        old, new = label["name"], fields.pop("new_name", label["name"])
        self.labels[new.lower()] = label | fields | {"name": new}
        for issue in self.issues.values():
            issue["labels"] = [new if each == old else each for each in issue["labels"]]
        return self._get_label(new, None)

    def _permitted(self, body):
        if len(body.get("title", "")) > 256 or len(body.get("body") or "") > 65_536:
            raise Problem(422, "Validation Failed")
        dropped = () if self.can_push else ("labels", "assignees")
        return {name: value for name, value in body.items() if name not in dropped}

    def _require(self, number):
        if int(number) not in self.issues:
            raise Problem(self.gone.get(int(number), 404), "Not Found")
        return self.issues[int(number)]

    def _by_id(self, issue_id):
        return self._require(next((n for n, i in self.issues.items() if i["id"] == issue_id), 0))

    def _issue_view(self, issue):
        url, people = f"{self.base}/issues/{issue['number']}", list(map(_user, issue["assignees"]))
        view = {name: value for name, value in issue.items() if name != "parent"}
        view |= {f"{name}_url": f"{url}/{name}" for name in ("labels", "comments", "events")}
        return view | {
            "node_id": f"I_{issue['id']}",
            "url": url,
            "repository_url": self.base,
            "html_url": f"https://github.test/{REPO}/issues/{issue['number']}",
            "user": _user(issue["user"]),
            "labels": [self._label_view(self.label(name)) for name in issue["labels"]],
            "assignee": people[0] if people else None,
            "assignees": people,
            "milestone": None,
            "locked": False,
            "comments": 0,
            "closed_at": issue["updated_at"] if issue["state"] == "closed" else None,
            "parent_issue_url": issue["parent"] and f"{self.base}/issues/{issue['parent']}",
        }

    def _label_view(self, label):
        unset = {"default": False, "archived_at": None, "archived_by": None}
        return label | unset | {"node_id": f"L_{label['id']}", "url": f"{self.base}/labels/x"}


PULL_REQUEST = dict.fromkeys(("url", "html_url", "diff_url", "patch_url"))


def _user(login):
    parts = "avatar events followers following gists html organizations received_events repos"
    links = [f"{part}_url" for part in (*parts.split(), "starred", "subscriptions")]
    user = {"login": login, "id": 1, "node_id": "U_1", "gravatar_id": None, "type": "User"}
    return user | {"site_admin": False} | dict.fromkeys([*links, "url"], "https://github.test/")


@cache
def _description():
    def as_json_schema(node):
        if node.get("nullable") is not True:
            return node
        return {"anyOf": [{"type": "null"}, node | {"nullable": False}]}

    return json.loads(Path(DESCRIPTION).read_bytes(), object_hook=as_json_schema)


def violations(method, template, query, body, status, result):
    if not DESCRIPTION:
        return []
    import jsonschema

    def resolved(node):
        kind, name = node["$ref"].split("/")[2:] if "$ref" in node else (None, None)
        return components[kind][name] if kind else node

    def errors(part, value):
        schema = resolved(part)["content"]["application/json"]["schema"]
        unknown = value.keys() - schema["properties"].keys() if value is body else ()
        validator = jsonschema.Draft4Validator({"allOf": [schema], "components": components})
        return [*unknown, *(error.message[:200] for error in validator.iter_errors(value))]

    components = _description()["components"]
    operation = _description()["paths"]["/repos/{owner}/{repo}" + template][method.lower()]
    found = list(query.keys() - {resolved(each)["name"] for each in operation["parameters"]})
    found += errors(operation["requestBody"], body) if body else []
    found += errors(
        operation["responses"][str(status)], result[:3] if type(result) is list else result
    )
    return [f"{method} {template}: {each}" for each in found]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = json.loads(sent) if sent else None
        answer = self.server.github.answer(self.command, self.path, self.headers, body)
        if answer is None:
            self.close_connection = True
            return
        status, headers, result = answer
        content = b"" if result is None else json.dumps(result).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_):
        pass
