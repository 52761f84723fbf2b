// TF.js's messages for bad arguments, which programs and its own specs match. The engine decides what is refused, and
// these run only after it has, so that good calls pay nothing. Each throws if TF.js has a message for the fault.
import { backend_util as messages, slice_util, util, type Tensor, type TensorInfo } from '@tensorflow/tfjs-core';

type Read = (tensor: TensorInfo) => number[];
type Named = Record<string, TensorInfo>;
type Check = (inputs: never, attributes: never, read: Read) => void;

function refuseIf(condition: boolean, message: string): void {
  if (condition) throw new Error(message);
}

function gather({ x, indices }: Named, { axis, batchDims }: { axis: number; batchDims?: number }, read: Read): void {
  const [along] = util.parseAxisParam(axis, x.shape);
  messages.segment_util.collectGatherOpShapeInfo(x as Tensor, indices as Tensor, along, batchDims ?? 0);
  const outside = read(indices).find((index) => index < 0 || index >= x.shape[along]);
  refuseIf(outside !== undefined, `GatherV2: the index value ${outside} is not in [0, ${x.shape[along] - 1}]`);
}

function einsum(inputs: Tensor[], { equation }: { equation: string }): void {
  const { allDims, idDims } = messages.decodeEinsumEquation(equation, inputs.length);
  messages.checkEinsumDimSizes(allDims.length, idDims, inputs);
}

function slice({ x }: Named, { begin, size }: { begin: number[]; size: number[] }): void {
  slice_util.assertParamsValid(x, ...(slice_util.parseSliceParams(x, begin, size) as [number[], number[]]));
}

function sparseSegments({ data, indices, segmentIds }: Named, _: object, read: Read): void {
  const ids = read(segmentIds);
  const count = (ids.at(-1) ?? -1) + 1;
  refuseIf(ids.length > 0 && count <= 0, messages.getSparseSegmentReductionNegativeSegmentIdsErrorMessage());
  ids.forEach((id, i) => {
    if (id === ids[i + 1]) return;
    refuseIf(id < 0 || id >= count, messages.getSparseSegmentReductionSegmentIdOutOfRangeErrorMessage(id, count));
    refuseIf(id > ids[i + 1], messages.getSparseSegmentReductionNonIncreasingSegmentIdsErrorMessage());
  });
  const [rows] = data.shape;
  read(indices).forEach((row, i) =>
    refuseIf(row < 0 || row >= rows, messages.getSparseSegmentReductionIndicesOutOfRangeErrorMessage(i, row, rows)),
  );
}

function fillEmptyRows({ indices, denseShape }: Named, _: object, read: Read): void {
  const [rows] = read(denseShape);
  const [count, rank] = indices.shape;
  refuseIf(rows === 0 && count > 0, messages.getSparseFillEmptyRowsIndicesDenseShapeMismatch(count));
  read(indices)
    .filter((_, i) => i % rank === 0)
    .forEach((row, i) => {
      refuseIf(row < 0, messages.getSparseFillEmptyRowsNegativeIndexErrorMessage(i, row));
      refuseIf(row >= rows, messages.getSparseFillEmptyRowsOutOfRangeIndexErrorMessage(i, row, rows));
    });
}

function sparseReshape({ inputShape, newShape }: Named, _: object, read: Read): void {
  const [from, to] = [read(inputShape), read(newShape)];
  const open = to.indexOf(-1);
  to.forEach((size, axis) => {
    refuseIf(
      size === -1 && axis !== open,
      messages.getSparseReshapeMultipleNegativeOneOutputDimErrorMessage(open, axis),
    );
    refuseIf(size < -1, messages.getSparseReshapeNegativeOutputDimErrorMessage(axis, size));
  });
  const total = util.sizeFromShape(from);
  const known = to.filter((size) => size !== -1);
  const product = util.sizeFromShape(known);
  if (open < 0) return refuseIf(product !== total, messages.getSparseReshapeInputOutputMismatchErrorMessage(from, to));
  refuseIf(product === 0, messages.getSparseReshapeEmptyTensorZeroOutputDimErrorMessage());
  refuseIf(total % product !== 0, messages.getSparseReshapeInputOutputMultipleErrorMessage(from, known));
}

function raggedGather(inputs: Named & { paramsNestedSplits: TensorInfo[] }, _: object, read: Read): void {
  const { paramsDenseValues: values, indices } = inputs;
  const levels = inputs.paramsNestedSplits.map(read);
  refuseIf(values.shape.length === 0, 'params.rank must be nonzero');
  levels.forEach((splits, level) => {
    refuseIf(splits.length === 0, 'Ragged splits may not be empty');
    refuseIf(splits[0] < 0, 'Ragged splits must be non-negative');
    const below = level + 1 < levels.length ? levels[level + 1].length : values.shape[0];
    refuseIf(splits[splits.length - 1] > below, 'Ragged splits must not point past values');
    refuseIf(
      splits.some((split, i) => split > splits[i + 1]),
      'Ragged splits must be sorted in ascending order',
    );
  });
  const rows = levels[0].length - 1;
  const picks = read(indices);
  const bad = picks.findIndex((row) => row < 0 || row >= rows);
  const place = util.indexToLoc(bad, indices.shape.length, util.computeStrides(indices.shape));
  refuseIf(bad >= 0, `indices[${place}] = ${picks[bad]} is not in [0, ${rows})`);
}

function raggedRange(inputs: Named, _: object, read: Read): void {
  const all = Object.entries(inputs);
  for (const [name, { shape }] of all) refuseIf(shape.length > 1, `${name} must be a scalar or vector`);
  const lengths = new Set(all.flatMap(([, { shape }]) => shape));
  refuseIf(lengths.size > 1, 'starts, limits, and deltas must have the same shape');
  const columns = [inputs.starts, inputs.limits, inputs.deltas].map(read);
  const most = 2 ** 31 - 1;
  for (let row = 0; row < ([...lengths][0] ?? 1); row++) {
    const [start, limit, delta] = columns.map((column) => column[row % column.length]);
    refuseIf(delta === 0, 'Requires delta != 0');
    refuseIf((limit - start) / delta > most, `Requires ((limit - start) / delta) <= ${most}`);
  }
}

function raggedToTensor({ shape, values }: Named, attributes: { rowPartitionTypes: string[] }, read: Read): void {
  if (shape.shape.length === 0) return;
  const raggedRank = messages.getRaggedRank(messages.getRowPartitionTypesHelper(attributes.rowPartitionTypes));
  messages.combineRaggedTensorToTensorShapes(raggedRank, read(shape), values.shape);
}

function nGrams({ data, dataSplits }: Named, _: object, read: Read): void {
  const splits = read(dataSplits);
  const tokens = util.sizeFromShape(data.shape);
  splits.forEach((split, i) => {
    refuseIf(i === 0 && split !== 0, `First split value must be 0, got ${split}`);
    const least = splits[i - 1] ?? 0;
    refuseIf(split < least || split > tokens, `Invalid split value ${split}, must be in [${least}, ${tokens}]`);
  });
  refuseIf(splits.at(-1) !== tokens, `Last split value must be data size. Expected ${tokens}, got ${splits.at(-1)}`);
}

export const TFJS_CHECKS: Readonly<Record<string, Check | undefined>> = {
  Einsum: einsum,
  GatherV2: gather,
  RaggedGather: raggedGather,
  RaggedRange: raggedRange,
  RaggedTensorToTensor: raggedToTensor,
  Slice: slice,
  SparseFillEmptyRows: fillEmptyRows,
  SparseReshape: sparseReshape,
  SparseSegmentMean: sparseSegments,
  SparseSegmentSum: sparseSegments,
  StringNGrams: nGrams,
};
