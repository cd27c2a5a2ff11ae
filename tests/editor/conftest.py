import json
import os
import subprocess

import pytest


class Client:
    """An editor, as far as the protocol goes. In the texts that it is given, ‸ marks the cursor."""

    def __init__(self, folder, *options):
        self.folder = folder
        environment = {**os.environ, "XDG_CACHE_HOME": str(folder / "cache")}
        self.server = subprocess.Popen(
            ["gcnkit", "lsp", *options], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
        )
        self.diagnostics = {}
        self.capabilities = self.request("initialize", {"capabilities": {}})["capabilities"]

    def uri(self, name="k.s"):
        return (self.folder / name).as_uri()

    def send(self, method, params, **more):
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def receive(self):
        length = int(self.server.stdout.readline().split(b":")[1])
        self.server.stdout.readline()
        message = json.loads(self.server.stdout.read(length))
        if message.get("method") == "textDocument/publishDiagnostics":
            self.diagnostics[message["params"]["uri"]] = message["params"]["diagnostics"]
        return message

    def request(self, method, params):
        self.send(method, params, id=1)
        while "id" not in (message := self.receive()):
            pass
        return message["result"]

    def open(self, text, name="k.s"):
        """Returns the diagnostics."""
        before = text.partition("‸")[0].split("\n")
        self.cursor = {"line": len(before) - 1, "character": len(before[-1].encode("utf-16-le")) // 2}
        document = {"uri": self.uri(name), "languageId": "gcn", "version": 1, "text": text.replace("‸", "")}
        self.send("textDocument/didOpen", {"textDocument": document})
        return self.messages(name)

    def edit(self, start, end, text, name="k.s"):
        span = {"start": {"line": start[0], "character": start[1]}, "end": {"line": end[0], "character": end[1]}}
        document = {"uri": self.uri(name), "version": 2}
        self.send(
            "textDocument/didChange", {"textDocument": document, "contentChanges": [{"range": span, "text": text}]}
        )

    def messages(self, name="k.s"):
        self.ask("documentSymbol", name=name)
        return self.diagnostics[self.uri(name)]

    def ask(self, question, text=None, name="k.s"):
        if text is not None:
            self.open(text, name)
        params = {"textDocument": {"uri": self.uri(name)}, "position": self.cursor}
        return self.request(f"textDocument/{question}", params)

    def hover(self, text, name="k.s"):
        return self.ask("hover", text, name)["contents"]["value"]

    def complete(self, text):
        return {item["label"] for item in self.ask("completion", text)["items"]}

    def leave(self):
        assert self.request("shutdown", None) is None
        self.send("exit", None)
        assert self.server.wait(10) == 0


@pytest.fixture
def start(tmp_path):
    clients = []

    def start_client(*options):
        clients.append(Client(tmp_path, *options))
        return clients[-1]

    yield start_client
    for each in clients:
        each.leave()


@pytest.fixture
def client(start):
    return start()
