"""Repositories given by URL, served by git's own HTTP back end on loopback."""
import base64
import os
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock

from harness import Case, Repository

SECRET = "t0ken-that-must-not-show"


class GitHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        expected = "Basic " + base64.b64encode(self.server.credentials.encode()).decode()
        if self.headers.get("Authorization") != expected:
            self.wfile.write(b'HTTP/1.0 401 Who\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n')
            return
        path, _, query = self.path.partition("?")
        answer = subprocess.run(["git", "http-backend"], input=body, capture_output=True, env={
            "PATH": os.environ["PATH"], "GIT_PROJECT_ROOT": self.server.root, "PATH_INFO": path,
            "GIT_HTTP_EXPORT_ALL": "1", "QUERY_STRING": query, "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", "")})
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + answer.stdout)

    do_POST = do_GET


class Remote(Case):
    def setUp(self):
        super().setUp()
        self.enterContext(mock.patch.dict(os.environ, no_proxy="127.0.0.1", GIT_SSH_COMMAND="false",
                                          GIT_CONFIG_GLOBAL=str(self.work / "gitconfig")))
        self.repo = Repository(self.work / "shop")
        self.cache = self.work / "cache"
        self.first, self.second = self.edit(1), self.edit(2)
        self.server = self.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), GitHandler))
        self.server.root, self.server.credentials = self.work, f"ci:{SECRET}"
        threading.Thread(target=self.server.serve_forever, args=(0.02,)).start()
        self.addCleanup(self.server.shutdown)

    def edit(self, number):
        return self.repo.commit({"a.c": f"int f(void) {{ return {number}; }}\n"})

    def command(self, credentials, new="main", port=None):
        url = f"http://{credentials}127.0.0.1:{port or self.server.server_port}/shop"
        return "changes", "--repo", url, "--cache", self.cache, self.first, new

    def newest(self, credentials=f"ci:{SECRET}@", new="main"):
        return self.ask(*self.command(credentials, new))["new"]

    def test_the_mirror_follows_the_remote(self):
        self.assertEqual(self.newest(), self.second)
        third = self.edit(3)
        self.assertEqual(self.newest(new=third), third)
        self.repo.git("reset", "--hard", self.first)
        rewritten = self.edit(4)
        self.assertEqual(self.newest(new="HEAD"), rewritten)
        self.assertEqual(self.newest(new=third), third)
        self.assertIn("has it been pushed?", self.refused(*self.command("", "f" * 40)))

    def test_a_commit_on_no_branch_is_fetched(self):
        proposed = self.edit(3)
        self.repo.git("update-ref", "refs/pull/1/head", proposed)
        self.repo.git("reset", "--hard", self.second)
        self.assertEqual(self.newest(new=proposed), proposed)

    def test_known_hashes_need_no_remote_but_names_do(self):
        self.newest()
        self.server.credentials = "closed:for now"
        self.assertEqual(self.newest("", self.second), self.second)
        self.assertIn("cannot fetch", self.refused(*self.command("")))

    def test_credentials_are_kept_in_one_private_file_and_only_if_they_work(self):
        self.newest()
        message = self.refused(*self.command("ci:wrong-password@"))
        self.assertIn("Authentication failed", message)
        self.assertNotIn("wrong-password", message)
        self.assertEqual(self.newest(""), self.second)
        holders = [path for path in self.cache.rglob("*")
                   if path.is_file() and SECRET.encode() in path.read_bytes()]
        self.assertEqual([(path.name, path.stat().st_mode & 0o77) for path in holders],
                         [("credentials", 0)])

    def test_spellings_of_credentials(self):
        for expected, written in [(f"{SECRET}:", SECRET), ("a@b:c/d", "a%40b:c%2Fd"),
                                  ("ci:c/d@e", "ci:c/d%40e")]:
            self.server.credentials = expected
            self.assertEqual(self.newest(written + "@"), self.second)

    def test_a_user_alone_leaves_the_password_to_gits_helper(self):
        self.repo.git("config", "--file", self.work / "gitconfig", "credential.helper",
                      f"!f() {{ echo username=ci; echo password={SECRET}; }}; f")
        self.assertEqual(self.newest("ci@"), self.second)

    def test_an_unreachable_remote_is_named_without_its_credentials(self):
        closed = self.enterContext(socket.socket())
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        for credentials in (f"ci:{SECRET}@", f"{SECRET}@", f"ci:a/{SECRET}@"):
            message = self.refused(*self.command(credentials, port=port))
            self.assertIn(f"cannot fetch http://127.0.0.1:{port}/shop", message)
            self.assertNotIn(SECRET, message)

    def test_misplaced_credentials_are_refused_unseen(self):
        place = f"127.0.0.1:{self.server.server_port}/shop"
        for url in (f"http://{place}?token={SECRET}", f"127.0.0.1:{SECRET}@{place}"):
            message = self.refused("changes", "--repo", url, "--cache", self.cache, "a", "b")
            self.assertIn("https://USER:TOKEN@HOST/PATH", message)
            self.assertNotIn(SECRET, message)

    def test_commands_can_share_a_new_mirror(self):
        with ThreadPoolExecutor() as pool:
            answers = [pool.submit(self.newest) for _ in range(4)]
        self.assertEqual([answer.result() for answer in answers], [self.second] * 4)
