"""A peer's side of the protocol in ../peer_process.ts."""

import json
import os
import sys
from pathlib import Path
from time import perf_counter

import numpy as np


def median_ms(work, budget_ms):
    marks = [perf_counter()]
    while len(marks) == 1 or marks[-1] - marks[0] < budget_ms / 1000:
        work()
        marks.append(perf_counter())
    return 1000 * np.median(np.diff(marks))


def serve(load):
    """load(folder, job) gives the function to time and the results to check."""
    for request in sys.stdin:
        verb, argument = request.rstrip("\n").split(" ", 1)
        if verb == "load":
            work, results = load(Path(argument), json.loads(Path(argument, "job.json").read_text()))
            for i, result in enumerate(results):
                np.asarray(result, "float32").tofile(f"{i}.bin")
            os.write(3, b"loaded\n")
        else:
            os.write(3, b"%f\n" % median_ms(work, float(argument)))


def training_work(folder, job, step, to_tensor):
    """What `load` gives for training, where step(x, y) updates the weights and returns the loss."""
    x, y = (np.load(folder / name) for name in ("x.npy", "y.npy"))
    size = job["batchSize"]
    batches = [(to_tensor(x[i : i + size]), to_tensor(y[i : i + size])) for i in range(0, len(x), size)]
    losses = [step(*batches[0]) for _ in range(job["checkedSteps"])]

    def work():
        batches.append(batches.pop(0))
        step(*batches[0])

    return work, [losses]
