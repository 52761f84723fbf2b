import { registerCallbackConstructor, registerGradient, registerKernel, serialization } from '@tensorflow/tfjs';
import { BackgroundFit } from './background_fit';
import { drawDropoutNatively } from './dropout';
import { runGraphModelsNatively } from './graph_model';
import { runLayersModelsNatively } from './layers_model';
import { FORWARD_KERNEL, forwardGradient, forwardKernel } from './native_layer';
import { NativeLayersModel } from './native_model';
import { runTrainingStepsNatively } from './training_step';

const EVERY_VERBOSITY = 0;

let installed = false;

/** Gives TF.js's models their native paths on the back ends with these names. */
export function installModels(backendNames: string[]): void {
  for (const backendName of backendNames) {
    registerKernel({ kernelName: FORWARD_KERNEL, backendName, kernelFunc: forwardKernel });
  }
  if (installed) return;
  installed = true;
  runGraphModelsNatively();
  runLayersModelsNatively();
  runTrainingStepsNatively();
  drawDropoutNatively();
  registerCallbackConstructor(EVERY_VERBOSITY, BackgroundFit);
  serialization.registerClass(NativeLayersModel as unknown as serialization.SerializableConstructor<NativeLayersModel>);
  registerGradient(forwardGradient);
}
