"""openvino_process.py THREADS < TASK_JSON

Runs one task on OpenVINO, and prints the measurement. task.ts describes both.
"""
import json
import re
import sys
from pathlib import Path
from time import perf_counter

import numpy as np
import openvino

task = json.load(sys.stdin)
settings = {
    "INFERENCE_NUM_THREADS": int(sys.argv[1]),
    "PERFORMANCE_HINT": "LATENCY",
    # By default OpenVINO takes bf16 where the processor has it.
    "INFERENCE_PRECISION_HINT": "f32",
}

start = perf_counter()
request = openvino.Core().compile_model(task["file"], "CPU", settings).create_infer_request()
past = {cache["input"]: np.zeros(cache["emptyShape"], np.float32) for cache in task["caches"]}
samples, ends = [], []
for call in task["calls"]:
    ids = {name: np.array([values], np.int64) for name, values in call.items()}
    results = request.infer(ids | past, share_inputs=True, share_outputs=True)
    samples.append(results[task["output"]].ravel()[-task["sampleSize"] :].copy())
    # The next call writes over the shared outputs while it reads its inputs.
    past = {cache["input"]: results[cache["output"]].copy() for cache in task["caches"]}
    ends.append(perf_counter())

measurement = {
    "firstMs": (ends[0] - start) * 1000,
    "ms": (ends[-1] - ends[0]) * 1000,
    "peakMb": int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024,
    "samples": np.concatenate(samples).tolist(),
}
print(json.dumps(measurement))
