"""Does in Python's batch form what `rdmactl watch --quiet` does.

Usage: batch_reader.py SERVER NAME READER COUNT [copy]
"""

import json
import sys

import rdmad

server, name, reader, count, *copy = sys.argv[1:]
batches = rdmad.Client(server).batches(name, reader=reader, count=int(count), payloads="shared",
                                       copy=bool(copy))
print("watching", flush=True)
frames = size = 0
for batch in batches:
    frames += len(batch)
    size += int(batch.lengths.sum())
print(json.dumps({"frameCount": frames, "byteCount": size}), flush=True)
