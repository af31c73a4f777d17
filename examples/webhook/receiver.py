"""Print each alert that Foveate posts to http://127.0.0.1:PORT/. Usage: python3 receiver.py PORT"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

seen = set()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        alert = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if alert["id"] not in seen:  # An alert may come twice.
            seen.add(alert["id"])
            links = (f"  {kind}: {alert[kind]}" for kind in ("picture", "clip") if alert[kind])
            print(alert["text"], *links, sep="\n", flush=True)
        self.send_response_only(204)
        self.end_headers()


HTTPServer(("127.0.0.1", int(sys.argv[1])), Receiver).serve_forever()
