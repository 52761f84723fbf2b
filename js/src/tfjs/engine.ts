// The state of TF.js's engine. All copies of TF.js in a process share that engine.
import {
  engine,
  env,
  findBackend,
  Variable,
  type DataMover,
  type KernelBackend,
  type NamedAttrMap,
  type NamedTensorMap,
  type Tensor,
  type TensorInfo,
} from '@tensorflow/tfjs-core';
import { isFirst, override } from './patch';

export const outermostScope = (): unknown => engine().state.scopeStack[0];
/** It lasts from a gradient's forward pass to the end of its backward pass. */
export const activeTape = (): unknown => engine().state.activeTape ?? undefined;
/** How many gradients are being taken of what runs now. */
export const gradientDepth = () => engine().state.gradientDepth;
/** False inside a kernel. */
export const isTapeOn = () => engine().isTapeOn();
/** Whether a profile or a debug flag has to see each op. */
export const isObserved = () => engine().state.profiling || env().getBool('DEBUG');
export const variableNamed = (name: string): Variable | undefined => engine().state.registeredVariables[name];
export const ownerOf = (dataId: object): KernelBackend | undefined => engine().state.tensorInfo.get(dataId)?.backend;
/** The shape of the first tensor that had the data. */
export const shapeOfData = (dataId: object): number[] => engine().state.tensorInfo.get(dataId)?.shape ?? [];
export const moveData = (to: KernelBackend, dataId: object) => (engine() as DataMover).moveData(to, dataId);
/** The tensor takes over one reference to the data. */
export const makeTensor = (info: TensorInfo, owner?: KernelBackend) => engine().makeTensorFromTensorInfo(info, owner);

export function runKernel<T extends Tensor | Tensor[]>(name: string, inputs: object, attributes: object): T {
  return engine().runKernel(name, inputs as NamedTensorMap, attributes as NamedAttrMap);
}

/** While `body` runs, each variable has the value of its partner. The partner is left with its last one. */
export function withValues<T>(variables: readonly Tensor[], partners: readonly Tensor[], body: () => T): T {
  const exchange = () =>
    variables.forEach((variable, i) => ([variable.dataId, partners[i].dataId] = [partners[i].dataId, variable.dataId]));
  exchange();
  try {
    return body();
  } finally {
    exchange();
  }
}

/** Calls `listener` before each assignment. TF.js tells a back end the new value, but not which variable takes it. */
export function beforeAssignment(listener: (variable: Variable, value: Tensor) => void): void {
  const watch = (prototype: Variable) => {
    if (!isFirst(prototype, 'assign')) return;
    override(prototype, 'assign', function (assign, value) {
      listener(this, value);
      assign.call(this, value);
    });
  };
  watch(Variable.prototype);
  if (!isFirst(engine(), 'makeVariable')) return;
  // TF.js's engine makes variables of the class of whichever copy of TF.js loaded first.
  override(engine(), 'makeVariable', (make, ...given) => {
    const variable = make.apply(engine(), given);
    watch(Object.getPrototypeOf(variable));
    return variable;
  });
}

/** TF.js's back end `cpu`, without the advice to install tfjs-node that it prints on first use. */
export function quietCpuBackend(): KernelBackend {
  return Object.assign(findBackend('cpu'), { firstUse: false });
}
