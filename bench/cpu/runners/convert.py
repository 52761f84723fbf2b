"""convert.py FOLDER...

For the TF.js model in each folder, writes converted/ with model.pb, model.tflite and model.onnx, and with the outputs
that TensorFlow computes for input.npy as 0.bin, 1.bin and so on. The converted models have float32 weights, fixed
shapes, and outputs named output_0, output_1 and so on.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
import tf2onnx
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from tfjs_files import read_topology
from tfjs_to_tensorflow import load_function


def convert(folder, target):
    job = json.loads((folder / "job.json").read_text())
    x = tf.constant(np.load(folder / "input.npy"))
    function = load_function(folder, job)
    names = [f"output_{i}" for i in range(len(job["outputs"]))]

    @tf.function(autograph=False)
    def named(x):
        return [tf.identity(y, name) for y, name in zip(function(x), names, strict=True)]

    traced = named.get_concrete_function(x)
    for i, y in enumerate(traced(x)):
        y.numpy().tofile(target / f"{i}.bin")

    frozen = convert_variables_to_constants_v2(traced).graph.as_graph_def()
    frozen = tf.compat.v1.graph_util.extract_sub_graph(frozen, names)
    graph, lite, onnx = (target / f"model.{suffix}" for suffix in ("pb", "tflite", "onnx"))
    graph.write_bytes(frozen.SerializeToString())
    lite.write_bytes(tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(str(graph), ["x"], names).convert())
    # tf2onnx keeps PReLU as one op only if it starts from TFLite's file. But from there it drops the biases of
    # transposed convolutions and of some dense layers, so other models start from the graph.
    onnx_options = {"opset": 18, "output_path": str(onnx)}
    if any(node["op"] == "Prelu" for node in read_topology(folder).get("node", [])):
        tf2onnx.convert.from_tflite(str(lite), **onnx_options)
    else:
        tensors = [f"{name}:0" for name in names]
        tf2onnx.convert.from_graph_def(frozen, input_names=["x:0"], output_names=tensors, **onnx_options)


sys.setrecursionlimit(20_000)  # A graph is built depth first, from its outputs.
for folder in map(Path, sys.argv[1:]):
    unfinished = folder / "converting"
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.mkdir()
    convert(folder, unfinished)
    unfinished.rename(folder / "converted")
