"""A member of the group "g" that waits for 2 ms with each frame. Usage: group_member.py SERVER"""

import sys
import time

import rdmad


def work(frame: rdmad.Frame) -> int:
    time.sleep(0.002)
    return int(frame.length)


if __name__ == "__main__":
    frames = rdmad.Client(sys.argv[1]).frames("bench", group="g")
    print("watching", flush=True)
    print("{", sum(1 for frame in frames if work(frame)), flush=True)
