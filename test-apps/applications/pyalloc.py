"""Millions of small CPython objects. PYTHONMALLOC=malloc sends each of them to malloc."""

import json

kept = []
for step in range(4):
    records = [{"id": i, "name": f"n{i}", "v": [i * 0.5, i + 1.0, (i, step)]} for i in range(60000)]
    kept.append(json.loads(json.dumps(records)))
print(sum(map(len, kept)), kept[-1][-1])
