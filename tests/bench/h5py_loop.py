"""What a user would write in place of `rdmactl record`: SERVER FILE COUNT [compress]."""

import os
import sys

import h5py
import hdf5plugin
import rdmad


def main(server: str, path: str, count: str, compress: str = "") -> None:
    client = rdmad.Client(server)
    layout = client.get_endpoint("bench").layout
    filters = hdf5plugin.Blosc("lz4", shuffle=hdf5plugin.Blosc.BITSHUFFLE) if compress else {}
    with h5py.File(path, "w") as file:
        data = file.create_dataset("data", (int(count), *layout.shape), layout.dtype,
                                   chunks=(1, *layout.shape), **filters)
        frames = client.frames("bench", reader="r", count=int(count), copy=False)
        print("recording", flush=True)
        for row, frame in enumerate(frames):
            data[row] = frame.array
    print("cached", flush=True)
    with open(path, "rb") as written:
        os.fsync(written.fileno())
    print("{}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
