"""Turns a TF.js model into a function from its input to a list of outputs, made of TensorFlow's ops."""

import functools
import json

import tensorflow as tf
import tf_keras
from google.protobuf.json_format import ParseDict

from tfjs_files import read_topology, read_weights


def prelu(x, alpha):
    # TFLite and OpenVINO match exactly this expression, with a constant factor, and fuse it again.
    return tf.nn.relu(x) + tf.constant(-tf.get_static_value(alpha)) * tf.nn.relu(-x)


# The converters take none of the fused ops that TF.js's own converter leaves in a graph.
UNFUSED = {"_FusedConv2D": "Conv2D", "FusedDepthwiseConv2dNative": "DepthwiseConv2dNative"}
CONVOLUTION_ATTRIBUTES = ("T", "strides", "padding", "dilations")
UNARY_EPILOGUES = {b"Relu": tf.nn.relu, b"Relu6": tf.nn.relu6, b"Sigmoid": tf.sigmoid}
BINARY_EPILOGUES = {b"BiasAdd": tf.nn.bias_add, b"Prelu": prelu}


def add_op(op, inputs, attributes):
    return tf.compat.v1.get_default_graph().create_op(op, inputs, attrs=attributes).outputs


def add_node(node, inputs):
    if node.op == "Prelu":
        return [prelu(*inputs)]
    if node.op not in UNFUSED:
        return add_op(node.op, inputs, {key: value for key, value in node.attr.items() if key[0] != "_"})
    x, kernel, *operands = inputs
    [y] = add_op(UNFUSED[node.op], [x, kernel], {key: node.attr[key] for key in CONVOLUTION_ATTRIBUTES})
    for name in node.attr["fused_ops"].list.s:
        y = BINARY_EPILOGUES[name](y, operands.pop(0)) if name in BINARY_EPILOGUES else UNARY_EPILOGUES[name](y)
    return [y]


def graph_function(topology, weights, job):
    definitions = {node["name"]: node for node in topology["node"]}

    def function(x):
        @functools.cache
        def outputs_of(name):
            if name == job["input"]["name"]:
                return [x]
            if name in weights:
                return [tf.constant(weights[name])]
            node = ParseDict(definitions[name], tf.compat.v1.NodeDef(), ignore_unknown_fields=True)
            return add_node(node, [tensor(edge) for edge in node.input if edge[0] != "^"])

        def tensor(edge):
            name, _, index = edge.partition(":")
            return outputs_of(name)[int(index or 0)]

        return [tensor(name) for name in job["outputs"]]

    return function


def layers_function(topology, weights):
    model = tf_keras.models.model_from_json(json.dumps(topology.get("model_config", topology)))
    model.set_weights([weights[variable.name.partition(":")[0]] for variable in model.weights])
    return lambda x: tf.nest.flatten(model(x, training=False))


def load_function(folder, job):
    topology, weights = read_topology(folder), read_weights(folder)
    return graph_function(topology, weights, job) if "node" in topology else layers_function(topology, weights)
