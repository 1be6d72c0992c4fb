"""A stand-in for a model server, on loopback, and a small agent whose replies depend only on what it is shown."""

import json
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-5f3a9c01d7e2"
LINES = ("Which area would you like?", "What price range suits you?", "Sorry, I found nothing.", "Anything else?")


def scripted_reply(messages, tools):
    choice = zlib.crc32(json.dumps(messages, sort_keys=True).encode())
    if messages[-1]["role"] == "user" and choice % 3 == 0:
        function = {"name": tools[0]["function"]["name"], "arguments": "{}"}
        call = {"id": f"call_{len(messages)}", "type": "function", "function": function}
        return {"role": "assistant", "content": None, "tool_calls": [call]}
    return {"role": "assistant", "content": LINES[choice % len(LINES)]}


def completion(message):
    usage = {"prompt_tokens": 90, "completion_tokens": 10, "total_tokens": 100}
    return {"choices": [{"index": 0, "finish_reason": "stop", "message": message}], "usage": usage}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server = self.server
        with server.lock:
            server.requests.append(request)
            number = len(server.requests)
        server.authorization = self.headers["Authorization"]
        fault = server.fault(number, request)
        if fault == "hang up":
            self.close_connection = True
            return
        status, body = fault or (200, completion(scripted_reply(request["messages"], request["tools"])))
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class MockServer(ThreadingHTTPServer):
    """`fault` takes a request's number and body, and gives a status and a body, "hang up", or None for a reply."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.lock = threading.Lock()
        self.requests = []
        self.fault = lambda number, request: None
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, *_):
        """Tests kill clients in the middle of a request."""
