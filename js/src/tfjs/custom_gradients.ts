// `customGrad`, with which some of TF.js's own ops get round the registered gradients.
import {
  clone,
  dispose,
  engine,
  keep,
  mul,
  neg,
  sum,
  tidy,
  type GradSaveFunc,
  type Tensor,
} from '@tensorflow/tfjs-core';
import { gradientDepth, isTapeOn, runKernel } from './engine';
import { isFirst, override } from './patch';

type Custom = (...inputsAndSave: (Tensor | GradSaveFunc)[]) => { value: Tensor; gradFunc: unknown };
type Op = (...inputs: Tensor[]) => Tensor;

const logSoftmax: Op = (logits) => runKernel('LogSoftmax', { logits }, { axis: -1 });
const onlyForward =
  (custom: Custom): Op =>
  (...inputs) =>
    custom(...inputs, () => undefined).value;

/** By the scope that each op opens. Their own gradients refuse dilations and broadcasts, or have no derivative. */
const AS_KERNELS = new Map<string | undefined, (custom: Custom) => Op>([
  ['fusedConv2d__op', onlyForward],
  ['fusedDepthwiseConv2d__op', onlyForward],
  ['fusedMatMul__op', onlyForward],
  ['logSigmoid__op', onlyForward],
  ['logSoftmax__op', () => logSoftmax],
  ['softmaxCrossEntropy__op', () => (labels, logits) => neg(sum(mul(logSoftmax(logits), labels), -1))],
]);

/** The tape sees inside `custom` too, since a second derivative goes through the values that it saves. */
function withTapedInside(customGrad: (custom: Custom) => Op, custom: Custom, inputs: Tensor[]): Tensor {
  let saved: Tensor[] = [];
  try {
    return tidy(() => {
      const { value, gradFunc } = custom(...inputs, (tensors) => (saved = tensors.map((each) => keep(clone(each)))));
      return customGrad((...given) => {
        (given.at(-1) as GradSaveFunc)(saved);
        return { value: clone(value), gradFunc };
      })(...inputs);
    });
  } finally {
    dispose(saved);
  }
}

/** Makes gradients right to any order wherever `applies` says so. */
export function correctCustomGradients(applies: () => boolean): void {
  if (!isFirst(engine(), 'customGrad')) return;
  override(engine() as unknown as { customGrad(custom: Custom): Op }, 'customGrad', (original, custom) => {
    const customGrad = original.bind(engine());
    const asKernels = AS_KERNELS.get(engine().state.activeScope?.name);
    if (asKernels !== undefined && applies()) return asKernels(custom);
    const op = customGrad(custom);
    return (...inputs) =>
      gradientDepth() > 1 && isTapeOn() && applies() ? withTapedInside(customGrad, custom, inputs) : op(...inputs);
  });
}
