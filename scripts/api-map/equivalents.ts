// The TF.js names whose C++ name is not simply the same words in snake_case.

/**
 * A namespace or class, and a list of its members (`*` for all that are left), with what stands for them. Each name
 * in backticks must be declared in the public headers, unless it is a keyword or belongs to the standard library.
 */
export type Equivalent = readonly [scope: string, members: string, cpp: string];

/** Where to look for the members of a namespace or class, if not under its own name. */
export const SCOPES: Record<string, string[]> = {
  tf: ['', 'spectral::', 'signal::'],
  'tf.math': [''],
  'tf.string': ['strings::'],
  'tf.callbacks': ['train::'],
  Tensor: ['Tensor::', '', 'image::', 'spectral::'],
  Container: ['LayersModel::', 'Layer::'],
  Sequential: ['Sequential::', 'LayersModel::'],
  Optimizer: ['train::Optimizer::'],
  Dataset: ['data::Dataset::'],
};

const FREED = 'Not needed: the last handle frees a value';
const BROWSER = 'Browser only';
const BACK_END = 'Back ends are built in: `backends` lists them';

/** Namespaces that serve those who write TF.js kernels and back ends, and have no part in a program. */
export const INTERNAL = [
  'tf.backend_util',
  'tf.gather_util',
  'tf.kernel_impls',
  'tf.scatter_util',
  'tf.shared',
  'tf.slice_util',
  'tf.tensor_util',
  'KernelBackend',
];
/** Namespaces that need a browser. */
export const BROWSER_ONLY = ['tf.device_util', 'tf.gpgpu_util', 'tf.webgl', 'tf.webgl_util'];

const CORE: Equivalent[] = [
  ['tf', 'basicLSTMCell', '`basic_lstm_cell`'],
  ['tf', 'buffer TensorBuffer', 'Fill a `std::vector`, and pass it to `tensor`'],
  ['tf', 'clone', 'Copy the `Tensor`: values never change'],
  ['tf', 'dispose disposeVariables keep tidy', FREED],
  ['tf', 'isNaN', '`is_nan`'],
  ['tf', 'matMul', '`matmul`'],
  ['tf', 'pool', '`max_pool` or `avg_pool`, with `PoolOptions::dilations`'],
  ['tf', 'print', '`to_string`, or `operator<<`'],
  ['tf', 'raggedGather', '`ragged::gather`'],
  ['tf', 'raggedRange', '`ragged::range`'],
  ['tf', 'raggedTensorToTensor', '`ragged::to_tensor`'],
  ['tf', 'rand', '`std::generate` into a vector, and `tensor`'],
  ['tf', 'randomStandardNormal', '`random_normal`'],
  ['tf', 'Rank', '`Tensor::rank`'],
  ['tf', 'Reduction', '`losses::Reduction`'],
  ['tf', 'searchSorted', '`lower_bound` or `upper_bound`'],
  ['tf', 'sumOutType', '`upcast_type` with int32'],
  ['tf', 'variable', '`Variable`'],
  ['tf', 'whereAsync', '`where_indices`'],
  ['tf', 'ENV env Environment', '`flags` and `set_flags`'],
  ['tf', 'enableDebugMode enableProdMode', '`Flags::debug`'],
  ['tf', 'engine', '`memory`, `profile` and `evaluate`'],
  ['tf', 'getBackend', '`backend`'],
  ['tf', 'ready', '`set_backend` returns when the back end is ready'],
  [
    'tf',
    'DataStorage KernelBackend MathBackendCPU findBackend findBackendFactory registerBackend removeBackend',
    BACK_END,
  ],
  [
    'tf',
    'registerKernel unregisterKernel getKernel getKernelsForBackend copyRegisteredKernels',
    '`host_op` makes an op, which needs no registry',
  ],
  ['tf', 'registerGradient unregisterGradient getGradient', '`custom_grad`'],
  ['tf', 'op OP_SCOPE_SUFFIX', 'Any function of tensors is an op'],
  ['tf', 'registerOp deregisterOp', '`register_graph_op`'],
  ['tf', 'loadGraphModel', '`load_graph_model`'],
  ['tf', 'loadGraphModelSync', '`GraphModel`, made from `io::ModelArtifacts`'],
  ['tf', 'deprecationWarn disableDeprecationWarnings', 'Not needed: the library never prints'],
  ['tf', 'version version_converter version_core version_cpu version_layers', 'The version of the CMake package'],
  ['tf', 'GPGPUContext MathBackendWebGL forceHalfFloat nextFrame setPlatform setWebGLContext version_webgl', BROWSER],
  ['tf.broadcast_util', '*', '`broadcast_args`'],
  ['tf.browser', 'fromPixels fromPixelsAsync', 'Browser only. `io::decode_image` reads pictures'],
  ['tf.browser', 'draw toPixels', 'Browser only. `io::save_image` writes pictures'],
  ['tf.fused', 'matMul', '`fused::matmul`'],
  ['tf.string', 'staticRegexReplace', '`strings::regex_replace`'],
  ['tf.string', 'stringNGrams', '`strings::ngrams`'],
  ['tf.test_util', '*', 'Any C++ test framework, with `Tensor::data`'],
  ['tf.util', 'fetch', '`io::read_bytes`'],
  ['tf.util', 'fingerPrint64', '`strings::to_hash_bucket_fast`'],
  ['tf.util', 'sizeFromShape', '`Shape::elements`'],
  ['tf.util', '*', 'Helpers for JavaScript arrays and numbers: `Shape`, and the standard library'],
  ['Tensor', 'array arraySync', '`io::tensor_to_json`'],
  ['Tensor', 'as1D as2D as3D as4D as5D asScalar reshapeAs', '`reshape`'],
  ['Tensor', 'asType toBool toFloat toInt', '`cast`'],
  ['Tensor', 'buffer bufferSync', '`Tensor::to_vector`'],
  ['Tensor', 'bytes', '`Tensor::data`'],
  ['Tensor', 'dataToGPU', BROWSER],
  ['Tensor', 'isDisposed throwIfDisposed', '`Tensor::defined`'],
  ['TensorBuffer', '*', 'Fill a `std::vector`, and pass it to `tensor`'],
];

const IO_AND_DATA: Equivalent[] = [
  ['tf.io', 'browserFiles', BROWSER],
  ['tf.io', 'browserHTTPRequest http isHTTPScheme', '`io::load` and `io::save` take URLs and `io::HttpOptions`'],
  ['tf.io', 'CompositeArrayBuffer concatenateArrayBuffers', '`std::string` holds bytes'],
  ['tf.io', 'decodeWeightsStream weightsLoaderFactory', '`io::load_weights`, which decodes shard by shard'],
  ['tf.io', 'fromMemory fromMemorySync', 'Pass `io::ModelArtifacts` to `GraphModel` or `load_layers_model`'],
  ['tf.io', 'getLoadHandlers getSaveHandlers', '`io::load` and `io::save` choose by the URL'],
  ['tf.io', 'getModelArtifactsForJSON getModelArtifactsForJSONSync', '`io::artifacts_from_json`'],
  ['tf.io', 'getModelArtifactsInfoForJSON', '`io::ModelInfo`, which `io::save` returns'],
  ['tf.io', 'getWeightSpecs', '`io::EncodedWeights::specs`'],
  ['tf.io', 'registerLoadRouter registerSaveRouter withSaveHandler withSaveHandlerSync', '`io::register_scheme`'],
  ['tf.data', 'CSVDataset', '`data::csv`'],
  ['tf.data', 'FileDataSource TextLineDataset', '`data::text_lines`'],
  ['tf.data', 'URLDataSource', '`io::read_bytes`, in a `data::generator`'],
  ['tf.data', 'func', '`data::generator`'],
  ['tf.data', 'microphone webcam', BROWSER],
  ['tf.data', 'version_data', 'The version of the CMake package'],
  ['Dataset', 'forEachAsync', 'A range-based `for`'],
  ['Dataset', 'iterator', '`data::Dataset::read`'],
  ['Dataset', 'toArray toArrayForTest', '`data::Dataset::to_vector`'],
  ['CSVDataset', 'columnNames', '`data::csv_columns`'],
  ['CSVDataset', 'iterator makeDataElement', '`data::Dataset::read`'],
  ['GraphModel', 'dispose disposeIntermediateTensors', FREED],
  ['GraphModel', 'getIntermediateTensors', '`GraphModel::execute` gives any node'],
  ['GraphModel', 'inputNodes modelSignature', '`GraphModel::inputs` and `GraphModel::outputs`'],
  ['GraphModel', 'outputNodes', '`GraphModel::outputs`'],
  ['GraphModel', 'modelStructuredOutputKeys', '`GraphModel::structured_output_keys`'],
  ['GraphModel', 'load loadSync', '`load_graph_model`'],
  ['GraphModel', 'metadata', '`GraphModel::user_defined_metadata`'],
  ['GraphModel', 'modelVersion', 'In the topology of `GraphModel::to_artifacts`'],
];

const TRAINING: Equivalent[] = [
  ['tf', 'train Optimizer OptimizerConstructors', '`train::Optimizer`'],
  ...['Adadelta', 'Adagrad', 'Adam', 'Adamax', 'Momentum', 'RMSProp', 'SGD'].map((name): Equivalent => [
    'tf',
    `${name}Optimizer`,
    `\`train::${name.toLowerCase()}\``,
  ]),
  ['tf', 'Callback CustomCallback', '`train::Callback`'],
  ['tf', 'CallbackList registerCallbackConstructor', '`train::FitOptions::callbacks`'],
  ['tf', 'EarlyStopping', '`train::early_stopping`'],
  ['tf', 'History', '`train::History`'],
  ['tf.metrics', 'MAPE mape', '`metrics::mean_absolute_percentage_error`'],
  ['tf.metrics', 'MSE mse', '`metrics::mean_squared_error`'],
  ['Optimizer', 'computeGradients', '`variable_grads`'],
  ['Optimizer', 'getWeights saveIterations', '`train::Optimizer::weights`'],
  ['LayersModel', 'fitLoop', '`LayersModel::fit`'],
  ['LayersModel', 'loadTrainingConfig optimizer', '`LayersModel::compile_options`'],
  ['LayersModel', 'stopTraining', '`train::Run::stop`'],
];

const LAYERS: Equivalent[] = [
  ['tf', 'InputSpec', 'A `LayerFunction` checks its own inputs'],
  ['tf', 'LayerVariable', '`Parameter`'],
  ['tf', 'RNN', '`Layer`, of the class "RNN"'],
  ['tf', 'model', '`LayersModel`'],
  ['tf', 'sequential', '`Sequential`'],
  ['tf.initializers', '*', '`Initializer`, by this name'],
  ['tf.layers', 'Layer', '`Layer`, and `register_layer`'],
  ...[1, 2, 3].map((n): Equivalent => [
    'tf.layers',
    `avgPool${n}d avgPooling${n}d`,
    `\`layers::average_pooling${n}d\``,
  ]),
  ...[1, 2].flatMap((n): Equivalent[] => [
    ['tf.layers', `maxPool${n}d`, `\`layers::max_pooling${n}d\``],
    ['tf.layers', `globalMaxPool${n}d`, `\`layers::global_max_pooling${n}d\``],
  ]),
  ['tf.layers', 'RNN RNNCell rnn stackedRNNCells', '`Layer`, of the class "RNN", with one cell or a list'],
  ['tf.layers', 'convLstm2dCell gruCell lstmCell simpleRNNCell randomWidth', '`Layer`, by its class name'],
  ['tf.layers', 'cropping2D', '`layers::cropping`'],
  ['tf.layers', 'inputLayer', '`layers::input`'],
  ['tf.layers', 'leakyReLU', '`layers::leaky_relu`'],
  ['tf.layers', 'reLU', '`layers::relu`'],
  ['tf.layers', 'thresholdedReLU', '`layers::thresholded_relu`'],
  ['tf.models', 'modelFromJSON', '`io::artifacts_from_json` and `load_layers_model`'],
  ['tf.regularizers', '*', '`Regularizer`'],
  ['tf.serialization', '*', '`register_layer`, `Layer::class_name` and `Layer::config`'],
  ['Layer', 'addLoss calculateLosses losses', '`LayerCall::losses`'],
  ['Layer', 'build built setFastWeightInitDuringBuild', 'A `Parameter` is made when it is first read'],
  ['Layer', 'call', '`LayerFunction`'],
  ['Layer', 'clearCallHook setCallHook', '`LayersModel::execute` gives any layer’s output'],
  ['Layer', 'computeMask', '`LayerCall::output_masks`'],
  ['Layer', 'computeOutputShape outputShape', '`SymbolicTensor::shape`'],
  ['Layer', 'countParams getWeights', '`Layer::weights`'],
  ['Layer', 'nonTrainableWeights trainableWeights', '`Layer::weights`, with `Variable::trainable`'],
  ['Layer', 'getConfig stateful', '`Layer::config`'],
  ['Layer', 'getInputAt input', '`LayersModel::symbolic_inputs`, or the `SymbolicTensor` that was passed'],
  ['Layer', 'getOutputAt output', '`LayersModel::symbolic_output`, or the `SymbolicTensor` that was returned'],
  ['Layer', 'updates', '`Parameter::assign`'],
  ['Container', 'call', '`LayersModel::apply`'],
  ['Container', 'findLayer getLayer', '`LayersModel::layer`'],
  ['Container', 'getConfig toJSON', '`LayersModel::to_artifacts`'],
  ['LayersModel', 'getUserDefinedMetadata setUserDefinedMetadata', '`io::ModelArtifacts::user_defined_metadata`'],
  ['LayersModel', 'predictOnBatch', '`LayersModel::predict`'],
  ['Sequential', 'countParams', '`ModelOverview::parameters`'],
  ['Sequential', 'pop', 'A `Sequential` of some of `LayersModel::layers`, which keep their weights'],
];

export const EQUIVALENTS = [...CORE, ...IO_AND_DATA, ...TRAINING, ...LAYERS];

/** Whose table answers for a member that a class does not list. */
export const PARENTS: Record<string, string> = {
  Sequential: 'LayersModel',
  LayersModel: 'Container',
  Container: 'Layer',
  Layer: 'tf',
  Optimizer: 'tf',
  Variable: 'Tensor',
  Tensor: 'tf',
};
