// Inputs of strings, and of one value for each sample. TF.js cuts only numbers into batches, and takes only
// inputs of rank 2 or more.
import * as tf from '@tensorflow/tfjs';
import { override, withOverrides } from './patch';

type Tensor = tf.Tensor;
type Data = Parameters<tf.LayersModel['fit']>[0];

interface Checking {
  predictLoop(...given: unknown[]): unknown;
  standardizeUserDataXY(...given: unknown[]): unknown;
}

/** While a model is fitted or evaluated, its strings travel as their positions in this list. */
const listedTexts = new WeakMap<object, string[]>();

export const holdsStrings = (tensor?: { dtype: string }) => tensor?.dtype === 'string';

function asPositions(data: Data, texts: string[]): Data {
  if (Array.isArray(data)) return data.map((each) => asPositions(each, texts) as Tensor);
  if (!(data instanceof tf.Tensor))
    return Object.fromEntries(Object.entries(data).map(([name, each]) => [name, asPositions(each, texts) as Tensor]));
  if (!holdsStrings(data)) return data;
  const positions = data.dataSync<'string'>().map((text) => texts.push(text) - 1);
  return tf.tensor(positions, data.shape, 'int32');
}

const isVector = (input?: tf.SymbolicTensor) => input?.shape.length === 1;

/** A view of the model whose vector inputs are columns, since TF.js reshapes vectors so before it checks them. */
const withColumns = (model: tf.LayersModel, members: object = {}) =>
  withOverrides(model, {
    feedInputShapes: model.inputs.map((input) => (isVector(input) ? [...input.shape, 1] : input.shape)),
    ...members,
  });

/** Calls `step` on a batch whose inputs are as the model declares them: strings for positions, vectors for columns. */
export function withDeclaredInputs(
  model: tf.LayersModel,
  batch: Tensor[],
  step: (batch: Tensor[]) => Tensor[],
): Tensor[] {
  const texts = listedTexts.get(model);
  if (texts === undefined && !model.inputs.some(isVector)) return step(batch);
  const restored = (given: Tensor, i: number) => {
    const x = isVector(model.inputs[i]) ? tf.reshape(given, [-1]) : given;
    if (texts === undefined || !holdsStrings(model.inputs[i]) || holdsStrings(x)) return x;
    const values = Array.from(x.dataSync(), (position) => texts[position]);
    return tf.tensor(values, x.shape, 'string');
  };
  return tf.tidy(() => step(batch.map(restored)));
}

/**
 * Gives the inputs with positions for strings, and what ends their use. A callback may evaluate in the middle of a fit.
 */
function listTexts(model: tf.LayersModel, inputs: Data[]): [Data[], () => void] {
  const outer = listedTexts.get(model);
  const texts: string[] = [];
  listedTexts.set(model, texts);
  const listed = inputs.map((each) => asPositions(each, texts));
  const given = tf.tensor_util.getTensorsInContainer(inputs);
  const finish = () => {
    tf.dispose(tf.tensor_util.getTensorsInContainer(listed).filter((each) => !given.includes(each)));
    if (outer) listedTexts.set(model, outer);
    else listedTexts.delete(model);
  };
  return [listed, finish];
}

/** One batch, without TF.js's loop. */
export const predictWhole = (model: tf.LayersModel, batch: Tensor[]) =>
  tf.tidy(() =>
    withOverrides(model, { retrieveSymbolicTensors: () => model.outputs }).execute(batch, model.outputNames),
  ) as Tensor[];

export function acceptTextInputs(): void {
  const { prototype } = tf.LayersModel;
  override(prototype, 'predict', function (predict, x, options) {
    if (!this.inputs.some(isVector)) return predict.call(this, x, options);
    return predict.call(
      withColumns(this, { predictLoop: (this as unknown as Checking).predictLoop.bind(this) }),
      x,
      options,
    );
  });
  override(prototype as unknown as Checking, 'standardizeUserDataXY', function (standardize, ...given) {
    const model = this as unknown as tf.LayersModel;
    return standardize.apply(model.inputs.some(isVector) ? (withColumns(model) as unknown as Checking) : this, given);
  });
  override(prototype, 'evaluate', function (evaluate, x, y, options) {
    if (!this.inputs.some(holdsStrings)) return evaluate.call(this, x, y, options);
    const [[listed], finish] = listTexts(this, [x]);
    try {
      return evaluate.call(this, listed as Tensor, y, options);
    } finally {
      finish();
    }
  });
  override(prototype, 'fit', function (fit, x, y, options = {}) {
    if (!this.inputs.some(holdsStrings)) return fit.call(this, x, y, options);
    const [heldOut, ...rest] = options.validationData ?? [];
    const [[listed, listedHeldOut], finish] = listTexts(this, heldOut ? [x, heldOut] : [x]);
    const validationData = (heldOut && [listedHeldOut, ...rest]) as tf.ModelFitArgs['validationData'];
    return fit.call(this, listed, y, { ...options, validationData }).finally(finish);
  });
}
