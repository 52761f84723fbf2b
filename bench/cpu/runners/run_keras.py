"""run_keras.py [--xla]: training on Keras 3 and TensorFlow."""

import sys

import keras
import tensorflow as tf

from protocol import serve, training_work
from tfjs_files import read_topology, read_weights

# The rest of a TF.js layer's config has Keras's defaults, or only matters for the initial weights.
SETTINGS = {"activation", "filters", "kernel_size", "pool_size", "recurrent_activation", "units"}


def load(folder, job):
    layers = read_topology(folder)["config"]["layers"]
    model = keras.Sequential([keras.Input(layers[0]["config"]["batch_input_shape"][1:])])
    for layer in layers:
        settings = {key: value for key, value in layer["config"].items() if key in SETTINGS}
        model.add(getattr(keras.layers, layer["class_name"])(**settings))
    model.set_weights(list(read_weights(folder).values()))
    variables, adam = model.trainable_variables, keras.optimizers.Adam()
    adam.build(variables)

    # One graph for the whole step is quicker than `fit`, which also runs callbacks and metrics.
    @tf.function(jit_compile="--xla" in sys.argv)
    def update(x, y):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(keras.losses.categorical_crossentropy(y, model(x, training=True)))
        adam.apply(tape.gradient(loss, variables), variables)
        return loss

    return training_work(folder, job, lambda x, y: update(x, y).numpy(), tf.constant)


serve(load)
