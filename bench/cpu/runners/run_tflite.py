"""run_tflite.py THREADS: inference on LiteRT, which is TFLite without the rest of TensorFlow."""

import sys

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from protocol import serve


def load(folder, _job):
    # XNNPACK is the default delegate.
    interpreter = Interpreter(str(folder / "converted" / "model.tflite"), num_threads=int(sys.argv[1]))
    interpreter.allocate_tensors()
    x, slot = np.load(folder / "input.npy"), interpreter.get_input_details()[0]["index"]

    def work():
        interpreter.set_tensor(slot, x)
        interpreter.invoke()

    work()
    return work, [interpreter.get_tensor(output["index"]) for output in interpreter.get_output_details()]


serve(load)
