// Runs each step of TF.js's `LayersModel` as one plan, which is traced from the model's own JavaScript.
import { LayersModel, type Tensor } from '@tensorflow/tfjs';
import { weftBackend } from '../backend/active';
import { workingModel } from '../tfjs/classes';
import { setIterations } from '../tfjs/optimizers';
import { override } from '../tfjs/patch';
import type { Purpose } from '../tfjs/snapshot';
import { correctSteps, isOptimizerReady, readBy, type BatchFunction } from '../tfjs/steps';
import { holdsStrings } from '../tfjs/text_inputs';
import { generalObstacle, notePath } from './paths';
import { Replay } from './replay';

/** By the purpose, and by which outputs have sample weights. */
const replays = new WeakMap<LayersModel, Map<string, Replay>>();

function replayOf(model: LayersModel, purpose: Purpose, batch: Tensor[]): Replay {
  const backend = weftBackend();
  const key =
    purpose === 'predict'
      ? purpose
      : purpose +
        batch
          .map((tensor) => (tensor ? 'x' : ' '))
          .join('')
          .trimEnd();
  let known = replays.get(model);
  if (known === undefined) replays.set(model, (known = new Map()));
  let replay = known.get(key);
  if (replay?.backend !== backend) {
    replay?.release();
    replay = new Replay(backend, {
      purpose,
      roots: () => readBy(model, purpose),
      obstacle: () =>
        purpose !== 'train' || isOptimizerReady(model) ? undefined : 'the optimizer is making its state',
    });
    known.set(key, replay);
  }
  return replay;
}

function replayStep(replay: Replay, batch: Tensor[], step: BatchFunction): Tensor[] | undefined {
  if (batch.every(Boolean)) return replay.run(batch, step);
  return replay.run(batch.filter(Boolean), (given) => step(batch.map((tensor) => tensor && (given.shift() as Tensor))));
}

function replayTrainingStep({ optimizer }: LayersModel, replay: Replay, batch: Tensor[], step: BatchFunction) {
  const { iterations } = optimizer;
  let results;
  try {
    return (results = replayStep(replay, batch, step));
  } finally {
    setIterations(optimizer, results ? iterations + 1 : iterations);
  }
}

function runStep(model: LayersModel, purpose: Purpose, batch: Tensor[], step: BatchFunction): Tensor[] {
  let obstacle = generalObstacle();
  let results;
  if (batch.some(holdsStrings)) obstacle ??= 'an input is a string';
  if (model.outputs.some(holdsStrings)) obstacle ??= 'an output is a string';
  if (obstacle === undefined) {
    const replay = replayOf(model, purpose, batch);
    obstacle = replay.findObstacle(purpose === 'train');
    if (obstacle === undefined) {
      results = purpose === 'train' ? replayTrainingStep(model, replay, batch, step) : replayStep(replay, batch, step);
    }
  }
  notePath(model, purpose, results ? undefined : (obstacle ?? 'the engine has to see each op'));
  return results ?? step(batch);
}

export function runLayersModelsNatively(): void {
  correctSteps(runStep);
  override(LayersModel.prototype, 'dispose', function (dispose) {
    replays.get(workingModel(this))?.forEach((replay) => replay.release());
    replays.delete(workingModel(this));
    return dispose.call(this);
  });
}
