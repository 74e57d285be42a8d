"""`inspect http` behind the host adapter protocol, so that it is held to the transport rules of a host."""

import json
import os
import subprocess
import sys

request = json.loads(sys.stdin.readline())
(provider,) = request["providers"]
words = [sys.argv[1], "http", "--json", "--protocol", "cgp", "--only", "frame-validity"]
words += ["--query", request["query"]["goal"], "--bearer-env", "TOKEN", "--ca-cert", provider["ca_file"]]
environment = {**os.environ, "TOKEN": provider["bearer"]}
done = subprocess.run([*words, provider["url"]], stdout=subprocess.PIPE, text=True, env=environment, check=False)
answer = json.loads(done.stdout or "{}").get("answer") or {}
admitted = [{"provider": provider["id"], "frame": frame["id"]} for frame in answer.get("frames", [])]
# The whole report stands in for the prompt, so a token anywhere in it is found.
print(json.dumps({"type": "composed", "admitted": admitted, "prompt": done.stdout}))
