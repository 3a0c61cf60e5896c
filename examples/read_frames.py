"""Prints a line for each frame of an endpoint, until that is stopped.

Usage: read_frames.py SERVER NAME READER
"""

import sys

import rdmad

if len(sys.argv) != 4:
    sys.exit("give SERVER NAME READER")
server, name, reader = sys.argv[1:]
for frame in rdmad.Client(server).frames(name, reader=reader):
    # frame.data is this program's own. The frame is released when the loop moves on.
    print(f"frame {frame.sequence}: {frame.length} bytes, sum {frame.data.sum()}")
