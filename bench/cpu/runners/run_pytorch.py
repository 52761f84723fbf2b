"""Training on eager PyTorch. Each model takes TF.js's weights, and gives its parameters and a function for logits."""

import torch
import torch.nn.functional as F

from protocol import serve, training_work
from tfjs_files import read_weights


def mlp(w1, b1, w2, b2, w3, b3):
    w1, w2, w3 = (w.T.contiguous() for w in (w1, w2, w3))
    return [w1, b1, w2, b2, w3, b3], lambda x: F.linear(F.linear(F.linear(x, w1, b1).relu_(), w2, b2).relu_(), w3, b3)


def convnet(k1, b1, k2, b2, w, b):
    # oneDNN's convolutions and PyTorch's pooling are quickest with channels last, which is also how the data lies.
    k1, k2 = (k.permute(3, 2, 0, 1).clone(memory_format=torch.channels_last) for k in (k1, k2))
    w = w.T.contiguous()

    def logits(x):
        x = x.permute(0, 3, 1, 2)
        for kernel, bias in (k1, b1), (k2, b2):
            x = F.max_pool2d(F.conv2d(x, kernel, bias).relu_(), 2)
        return F.linear(x.permute(0, 2, 3, 1).flatten(1), w, b)

    return [k1, b1, k2, b2, w, b], logits


def lstm(kernel, recurrent, bias, w, b):
    layer = torch.nn.LSTM(len(kernel), len(recurrent), batch_first=True).requires_grad_(False)
    # PyTorch has a second bias, which stays zero.
    state = {"weight_ih_l0": kernel.T, "weight_hh_l0": recurrent.T, "bias_ih_l0": bias, "bias_hh_l0": 0 * bias}
    layer.load_state_dict(state)
    w = w.T.contiguous()

    def logits(x):
        _, (hidden, _) = layer(x)
        return F.linear(hidden[0], w, b)

    return [layer.weight_ih_l0, layer.weight_hh_l0, layer.bias_ih_l0, w, b], logits


def load(folder, job):
    build = {"mlp": mlp, "convnet": convnet, "lstm": lstm}[folder.name]
    parameters, logits = build(*map(torch.from_numpy, read_weights(folder).values()))
    adam = torch.optim.Adam([parameter.requires_grad_() for parameter in parameters], eps=1e-7, fused=True)

    def step(x, y):
        adam.zero_grad()
        loss = F.cross_entropy(logits(x), y)
        loss.backward()
        adam.step()
        return loss.item()

    return training_work(folder, job, step, torch.from_numpy)


# Adam's moments for idle units shrink until they are denormal, which would slow PyTorch alone.
torch.set_flush_denormal(True)
serve(load)
