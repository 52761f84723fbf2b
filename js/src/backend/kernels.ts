// TF.js's kernels. Nearly all are rows of the engine's table as they stand; the rest adapt their arguments here.
import { backend_util, getBackend, Tensor, util, type KernelFunc, type TensorInfo } from '@tensorflow/tfjs-core';
import type { Row } from '../engine/table';
import { gradientDepth } from '../tfjs/engine';
import type { WeftBackend } from './backend';
import type { Attributes, Inputs, Kernel } from './calls';
import { draw, fromPixels } from './pixels';
import { DIFFERENTIATED_KERNEL, differentiatedKernel } from './pullback';
import { TFJS_CHECKS } from './tfjs_messages';

/** In the order of the engine's `ragged::Partition`. */
const PARTITIONS = ['FIRST_DIM_SIZE', 'VALUE_ROWIDS', 'ROW_SPLITS'];
const NO_ATTRIBUTES = {};

/** The attributes of a kernel, as its row takes them. */
export function rowAttributes(name: string, attributes: Attributes | undefined): Attributes {
  if (name !== 'SplitV') return attributes ?? NO_ATTRIBUTES;
  const { numOrSizeSplits: parts, axis } = attributes as { numOrSizeSplits: number | number[]; axis: number };
  return typeof parts === 'number' ? { count: parts, axis } : { sizes: parts, axis };
}

/** TF.js's tape needs a tensor for each input. So an empty bool that is not on the tape marks one left out. */
function markAbsent(row: Row, inputs: Record<string, TensorInfo | undefined>): void {
  const { dataId } = inputs[row.inputs[0]] as TensorInfo;
  for (const name of row.inputs) inputs[name] ??= new Tensor([0], 'bool', dataId, -1);
}

/** A kernel's first two inputs are never optional. */
export const isAbsent = ({ dtype, size }: Tensor, position: number) => position > 1 && dtype === 'bool' && size === 0;

function nativeKernel(backend: WeftBackend, row: Row): Kernel {
  const { calls, scheduler } = backend;
  return (inputs, attributes) => {
    scheduler.record(1);
    const { isList, tensors } = calls.run(row, inputs, attributes);
    if (row.inputs.length > 2 && gradientDepth() > 0) markAbsent(row, inputs as Record<string, TensorInfo>);
    return isList ? tensors : tensors[0];
  };
}

function adaptedKernels(backend: WeftBackend, native: Record<string, Kernel>): Record<string, Kernel<never, never>> {
  /** TF.js counts on these kernels to share their input's id. The engine reshapes a value where it is used. */
  const view = (x: TensorInfo, shape: number[]): TensorInfo => {
    backend.calls.dataOf(x.dataId).refs++;
    return { dataId: x.dataId, shape, dtype: x.dtype };
  };
  /** Under tfjs-node's name, these follow TensorFlow's rules as they do there. */
  const suppression = (name: string) => (inputs: Inputs, attributes: Attributes) =>
    native[name](inputs, { ...attributes, asTensorFlow: getBackend() === 'tensorflow' });
  type X = { x: TensorInfo };
  return {
    Identity: ({ x }: X) => view(x, x.shape),
    Reshape: ({ x }: X, attributes: { shape: number[] }) => {
      const size = util.sizeFromShape(x.shape);
      const shape = util.inferFromImplicitShape(attributes.shape, size);
      if (util.sizeFromShape(shape) !== size) throw new Error(`Reshape: [${x.shape}] does not fit [${shape}]`);
      return view(x, shape);
    },
    Cast: ({ x }: X, attributes: { dtype: string }) =>
      attributes.dtype === x.dtype ? view(x, x.shape) : native.Cast({ x }, attributes),
    Einsum: (inputs: TensorInfo[], attributes: { equation: string }) => {
      // The engine takes more equations than TF.js's specs allow. tfjs-node has the ellipsis, so that stays.
      if (!attributes.equation.includes('...')) backend_util.decodeEinsumEquation(attributes.equation, inputs.length);
      return native.Einsum(inputs, attributes);
    },
    SplitV: ({ x }: X, attributes: Attributes) => native.SplitV({ x }, rowAttributes('SplitV', attributes)),
    [DIFFERENTIATED_KERNEL]: (sources: Tensor[], pass: never) => differentiatedKernel(backend, sources, pass),
    RaggedTensorToTensor: (inputs: Inputs, { rowPartitionTypes }: { rowPartitionTypes: string[] }) =>
      native.RaggedTensorToTensor(inputs, {
        rowPartitionTypes: rowPartitionTypes.map((type) => PARTITIONS.indexOf(type)),
      }),
    NonMaxSuppressionV3: suppression('NonMaxSuppressionV3'),
    NonMaxSuppressionV4: suppression('NonMaxSuppressionV4'),
    NonMaxSuppressionV5: suppression('NonMaxSuppressionV5'),
    FromPixels: fromPixels(native.FromPixels, backend),
    Draw: draw(native.Draw, backend),
  };
}

function withTfjsMessage(backend: WeftBackend, name: string, kernel: Kernel<never, never>): Kernel<never, never> {
  const check = TFJS_CHECKS[name];
  if (check === undefined) return kernel;
  return (inputs, attributes) => {
    try {
      return kernel(inputs, attributes);
    } catch (engineError) {
      check(inputs, attributes, ({ dataId }) => Array.from(backend.readSync(dataId) as Int32Array));
      throw engineError;
    }
  };
}

export function kernelsOf(backend: WeftBackend): [name: string, kernel: KernelFunc][] {
  const native: Record<string, Kernel> = {};
  for (const row of backend.table.values()) if (row.isKernel) native[row.name] = nativeKernel(backend, row);
  return Object.entries({ ...native, ...adaptedKernels(backend, native) }).map(([name, plain]) => {
    const kernel = withTfjsMessage(backend, name, plain);
    return [name, ({ inputs, attrs }) => kernel(inputs as never, (attrs ?? NO_ATTRIBUTES) as never)];
  });
}
