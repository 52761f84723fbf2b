// Which of TF.js's layers can be traced: those whose JavaScript would record the same ops on every call.
import { LayersModel, serialization, type layers } from '@tensorflow/tfjs';

/** TF.js's classes that, outside training, are pure functions of their inputs and weights. */
const PURE_LAYERS = new Set(
  `Activation Add AlphaDropout Average AveragePooling1D AveragePooling2D AveragePooling3D BatchNormalization
   Bidirectional CenterCrop Concatenate Conv1D Conv2D Conv2DTranspose Conv3D Conv3DTranspose ConvLSTM2D ConvLSTM2DCell
   Cropping2D Dense DepthwiseConv2D Dot Dropout ELU Embedding Flatten Functional GRU GRUCell GaussianDropout
   GaussianNoise GlobalAveragePooling1D GlobalAveragePooling2D GlobalMaxPooling1D GlobalMaxPooling2D InputLayer LSTM
   LSTMCell LayerNormalization LeakyReLU Masking MaxPooling1D MaxPooling2D MaxPooling3D Maximum Minimum Model Multiply
   PReLU Permute RNN ReLU RepeatVector Rescaling Reshape Resizing SeparableConv2D Sequential SimpleRNN SimpleRNNCell
   Softmax SpatialDropout1D StackedRNNCells ThresholdedReLU TimeDistributed UpSampling2D ZeroPadding2D`.split(/\s+/),
);

export type Layer = layers.Layer;
/** The members through which TF.js's layers hold others, and the one that `setCallHook` sets. */
type LayerInternals = Partial<Record<'layer' | 'cell' | 'forwardLayer' | 'backwardLayer', Layer>> &
  Partial<Record<'layers' | 'cells', Layer[]>> & { _callHook?: unknown };

export function withInnerLayers(outer: Layer): Layer[] {
  const { layer, cell, forwardLayer, backwardLayer, layers = [], cells = [] } = outer as unknown as LayerInternals;
  const inner = [layer, cell, forwardLayer, backwardLayer, ...layers, ...cells];
  return [outer, ...inner.flatMap((each) => (each == null ? [] : withInnerLayers(each)))];
}

export function isPure(layer: Layer): boolean {
  const patched = Object.hasOwn(layer, 'call') || Object.hasOwn(layer, 'apply');
  const stateful = !(layer instanceof LayersModel) && layer.stateful;
  return isOneOf(PURE_LAYERS, layer) && !patched && !stateful;
}

export const hasCallHook = (layer: Layer) => (layer as unknown as LayerInternals)._callHook != null;

export const registeredClass = (name: string) => serialization.SerializationMap.getMap().classNameMap[name]?.[0];

/** Whether this is an instance of one of TF.js's own classes, and not of a subclass. */
export function isOneOf(classNames: ReadonlySet<string>, instance: serialization.Serializable): boolean {
  const name = instance.getClassName?.();
  return classNames.has(name) && instance.constructor === registeredClass(name);
}
