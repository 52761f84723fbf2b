import * as tf from '@tensorflow/tfjs';
import { fileSystem } from './file_system';

export function nodeHTTPRequest(path: string, requestInit?: RequestInit, weightPathPrefix?: string): tf.io.IOHandler {
  return tf.io.browserHTTPRequest(path, { requestInit, weightPathPrefix });
}

export const io: typeof tf.io & { fileSystem: typeof fileSystem; nodeHTTPRequest: typeof nodeHTTPRequest } = {
  ...tf.io,
  fileSystem,
  nodeHTTPRequest,
};

// Only a namespace lets programs go on writing types such as `tf.io.IOHandler`.
// eslint-disable-next-line @typescript-eslint/no-namespace
export declare namespace io {
  type IOHandler = tf.io.IOHandler;
  type IOHandlerSync = tf.io.IOHandlerSync;
  type LoadHandler = tf.io.LoadHandler;
  type LoadOptions = tf.io.LoadOptions;
  type ModelArtifacts = tf.io.ModelArtifacts;
  type ModelArtifactsInfo = tf.io.ModelArtifactsInfo;
  type ModelJSON = tf.io.ModelJSON;
  type SaveConfig = tf.io.SaveConfig;
  type SaveHandler = tf.io.SaveHandler;
  type SaveResult = tf.io.SaveResult;
  type WeightData = tf.io.WeightData;
  type WeightsManifestConfig = tf.io.WeightsManifestConfig;
  type WeightsManifestEntry = tf.io.WeightsManifestEntry;
}
