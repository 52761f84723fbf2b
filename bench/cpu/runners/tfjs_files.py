"""Reads a model in TF.js's format."""

import io
import json

import numpy as np


def read_topology(folder):
    return json.loads((folder / "model.json").read_text())["modelTopology"]


def read_weights(folder):
    """The weights by name, in the order of the file. Quantized ones are expanded."""
    manifest = json.loads((folder / "model.json").read_text())["weightsManifest"]
    shards = io.BytesIO(b"".join((folder / path).read_bytes() for group in manifest for path in group["paths"]))

    def read(dtype, shape, quantization=None, **_):
        stored = np.dtype(quantization["dtype"] if quantization else dtype)
        array = np.frombuffer(shards.read(stored.itemsize * int(np.prod(shape))), stored).reshape(shape)
        if stored.kind == "u":
            array = quantization["min"] + quantization["scale"] * array.astype("float64")
        return np.array(array.round() if dtype == "int32" else array, dtype)

    return {spec["name"]: read(**spec) for group in manifest for spec in group["weights"]}
