// `weft`: all of TF.js on the back end `weft`, with what @tensorflow/tfjs-node adds.
import * as tf from '@tensorflow/tfjs';
import { register } from './backend/register';
import { markForEngine } from './keras/load';
import { installModels } from './models/install';
import { downloadForeignModel } from './node/engine_files';
import { fileRouter } from './node/file_system';
import * as image from './node/image';
import { backend } from './node/native_backend';
import { ProgbarLogger } from './node/progress_bar';
import { getMetaGraphsFromSavedModel, getNumOfSavedModels, loadSavedModel } from './node/saved_model';
import { summaryFileWriter, tensorBoard } from './node/tensorboard';
import { adaptLoads } from './tfjs/handlers';
import { isFirst } from './tfjs/patch';
import { TFJS_NODE_VERSION, WEFT_VERSION } from './version';

export * from '@tensorflow/tfjs';
export type { EngineInfo } from './backend/backend';
export type { LossWeights } from './tfjs/compile';
export { loadLayersModel } from './models/loading';
export { kerasLayer } from './keras/keras_layer';
export { explain, type Path, type Paths } from './models/paths';
export { EarlyStopping } from './tfjs/callbacks';
export { io } from './node/io';
export type { NodeFileSystem } from './node/file_system';
export type { TFSavedModel } from './node/saved_model';
export { TensorBoardCallback, type SummaryFileWriter, type TensorBoardCallbackArgs } from './node/tensorboard';
export { ProgbarLogger };

export const version = { ...tf.version, 'tfjs-node': TFJS_NODE_VERSION, weft: WEFT_VERSION };

export const node = {
  ...image,
  summaryFileWriter,
  tensorBoard,
  getMetaGraphsFromSavedModel,
  getNumOfSavedModels,
  loadSavedModel,
};

/** The name of tfjs-node's back end, which programs and libraries test for. It comes before the name `weft`. */
const TFJS_NODE_BACKEND = 'tensorflow';
const PRIORITY = 5;
const VERBOSE = 1;

register(backend, TFJS_NODE_BACKEND, PRIORITY);
installModels();
adaptLoads([tf.io.http('model.json')], markForEngine, downloadForeignModel);
if (isFirst(tf.engine(), 'node')) void tf.setBackend(TFJS_NODE_BACKEND);
if (isFirst(tf.io.registerLoadRouter, 'node')) {
  tf.io.registerLoadRouter(fileRouter);
  tf.io.registerSaveRouter(fileRouter);
  tf.registerCallbackConstructor(VERBOSE, ProgbarLogger);
}
