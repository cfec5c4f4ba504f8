"""Runs a command beside a model server that plays a script. Usage: SCRIPT.json REQUESTS.jsonl COMMAND...

It refuses to start unless loopback is the only network. A turn is a string to say, [tool, input] to call, or an HTTP
status to fail with. The last turn is repeated. In a turn, each of PLACES stands for the path that the prompt names.
"""

import json
import os
import re
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8642  # the namespace is ours alone
URL = f"http://127.0.0.1:{PORT}"
INPUT_TOKENS = 100
OUTPUT_TOKENS = int(os.environ.get("SCRIPTED_OUTPUT_TOKENS", "10"))
REFUSAL = "The scripted model turns this key away."
PLACES = {
    "@TEST_FILE@": r"Write one file, (\S+)\. It",
    "@CHANGE@": r"The changed project is in (\S+),",
    "@BASE@": r"before the change is in (\S+)\. Both",
    "@ON_CHANGE@": r"(/\S+/on-change) COMMAND",
    "@ON_BASE@": r"(/\S+/on-base) COMMAND",
}


def anthropic(turn, number):
    if isinstance(turn, str):
        block, delta, ending = {"type": "text", "text": ""}, {"type": "text_delta", "text": turn}, "end_turn"
    else:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": turn[0], "input": {}}
        delta, ending = {"type": "input_json_delta", "partial_json": json.dumps(turn[1])}, "tool_use"
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "scripted", "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 0}}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": ending}, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]


def openai(turn, number):
    if isinstance(turn, str):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": turn}]}
    elif isinstance(turn[1], str):
        item = {"type": "custom_tool_call", "call_id": f"call_{number}", "name": turn[0], "input": turn[1]}
    else:
        item = {"type": "function_call", "call_id": f"call_{number}", "name": turn[0], "arguments": json.dumps(turn[1])}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    ]


def google(turn, number):
    part = {"text": turn} if isinstance(turn, str) else {"functionCall": {"name": turn[0], "args": turn[1]}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    return [{"candidates": [candidate], "usageMetadata": usage}]


ROUTES = {"/messages": anthropic, "/responses": openai, ":streamGenerateContent": google}


def with_places(turn, request):
    text = json.dumps(turn)
    for placeholder, pattern in PLACES.items():
        if placeholder in text:
            text = text.replace(placeholder, re.search(pattern, json.dumps(request))[1])
    return json.loads(text)


class Model(BaseHTTPRequestHandler):
    def do_GET(self):
        self.protocol_version = "HTTP/1.1"  # to anything older, Codex keeps asking
        self.send_error(426 if self.headers.get("Upgrade") else 404)  # Codex tries a WebSocket first

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        speak = next((speak for end, speak in ROUTES.items() if self.path.partition("?")[0].endswith(end)), None)
        if speak is None:
            return self.send_error(404)
        request, server = json.loads(body), self.server
        turn = "ok"  # to side requests, such as for a title
        if request.get("tools"):
            turn = with_places(server.script[min(len(server.requests), len(server.script) - 1)], request)
            server.requests.append(request | {"path": self.path})  # Gemini names its model in the path
        if isinstance(turn, int):
            return self.refuse(turn)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in speak(turn, len(server.requests)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def refuse(self, status):
        body = json.dumps({"error": {"code": status, "message": REFUSAL}}).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def main(script, requests, *command):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("This network has more than loopback; run it under `unshare -n`.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Model)
    server.script, server.requests = json.loads(Path(script).read_text()), []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    code = subprocess.run(command, stdin=subprocess.DEVNULL).returncode
    Path(requests).write_text("".join(json.dumps(request) + "\n" for request in server.requests))
    return code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
