// REINFORCE on a cart and pole, written as such programs are: tiny ops, a gradient and a read for every move.
import type * as Tfjs from '@tensorflow/tfjs';

const MOVES = 50;
const SECONDS = 0.02;

type State = [place: number, speed: number, angle: number, turn: number];

function push([place, speed, angle, turn]: State, force: number): State {
  const sideways = (force + 0.05 * turn * turn * Math.sin(angle)) / 1.1;
  const spin = (9.8 * Math.sin(angle) - Math.cos(angle) * sideways) / (2 / 3 - (0.05 * Math.cos(angle) ** 2) / 1.1);
  const speedUp = sideways - (0.05 * spin * Math.cos(angle)) / 1.1;
  return [place + SECONDS * speed, speed + SECONDS * speedUp, angle + SECONDS * turn, turn + SECONDS * spin];
}

/** Gives a function that plays one game and learns from it. */
export function policyGradient(tf: typeof Tfjs): () => void {
  const policy = tf.sequential({
    layers: [tf.layers.dense({ inputShape: [4], units: 16, activation: 'elu' }), tf.layers.dense({ units: 1 })],
  });
  const optimizer = tf.train.adam(0.001);

  function move(state: State): { action: number; grads: Tfjs.NamedTensorMap } {
    let action = 0;
    const { grads } = tf.variableGrads(() => {
      const logits = policy.predict(tf.tensor2d([state])) as Tfjs.Tensor2D;
      const left = tf.sigmoid(logits);
      action = tf.multinomial(tf.concat([left, tf.sub<Tfjs.Tensor2D>(1, left)], 1), 1, undefined, true).dataSync()[0];
      return tf.losses.sigmoidCrossEntropy(tf.tensor2d([[1 - action]]), logits);
    });
    return { action, grads };
  }

  return () => {
    let state: State = [0, 0, 0.01, 0];
    const gradients: Tfjs.NamedTensorMap[] = [];
    const rewards: number[] = [];
    for (let i = 0; i < MOVES; i++) {
      const { action, grads } = tf.tidy(() => move(state));
      state = push(state, action === 0 ? -10 : 10);
      gradients.push(grads);
      rewards.push(Math.cos(state[2]));
    }
    tf.tidy(() => {
      const { mean, variance } = tf.moments(rewards);
      const advantages = tf.sub(rewards, mean).div(variance.add(1e-8).sqrt());
      const weighted = Object.keys(gradients[0]).map((name) => {
        const all = tf.stack(gradients.map((each) => each[name]));
        return [name, all.mul(advantages.reshape(all.shape.map((size, axis) => (axis === 0 ? size : 1)))).mean(0)];
      });
      optimizer.applyGradients(Object.fromEntries(weighted));
    });
    tf.dispose(gradients);
  };
}
