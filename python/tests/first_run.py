"""Runs example/agent.py against a stand-in for Anthropic's API."""

import json
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from fleet import ROOT

EXAMPLE = ROOT / "python/example/agent.py"


class Provider(BaseHTTPRequestHandler):
    """Asks for a kettle's price, and then answers with the result."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        match request["messages"][-1]["content"]:
            case [{"type": "tool_result", "content": price}]:
                block = {"type": "text", "text": f"It costs {price} euros."}
            case _:
                [tool] = request["tools"]
                block = {"type": "tool_use", "id": "t", "name": tool["name"]}
                block["input"] = {"item": "kettle"}
        usage = {"input_tokens": 1, "output_tokens": 1}
        reply = {"id": "m", "type": "message", "role": "assistant", "model": request["model"]}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({**reply, "content": [block], "usage": usage}).encode())


def run_example(python, folder, env):
    """Return what the example prints."""
    with HTTPServer(("127.0.0.1", 0), Provider) as provider:
        threading.Thread(target=provider.serve_forever).start()
        url = f"http://127.0.0.1:{provider.server_port}"
        env = {**env, "ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "key"}
        try:
            command = [python, shutil.copy(EXAMPLE, folder / "agent.py"), "anthropic:model"]
            return subprocess.check_output(command, cwd=folder, env=env, text=True)
        finally:
            provider.shutdown()
