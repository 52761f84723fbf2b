import { registerCallbackConstructor, registerGradient, registerKernel, serialization } from '@tensorflow/tfjs';
import { BackgroundFit } from './background_fit';
import { drawDropoutNatively } from './dropout';
import { DIFFERENTIATED_KERNEL, differentiatedGradient, differentiatedKernel } from './engine_gradient';
import { runGraphModelsNatively } from './graph_model';
import { runLayersModelsNatively } from './layers_model';
import { holdWeightsOnce } from './loading';
import { NativeLayersModel } from './native_model';
import { runRecurrentLayersAsLoops } from './recurrence';
import { runTrainingStepsNatively } from './training_step';

const EVERY_VERBOSITY = 0;

let installed = false;

/** Gives TF.js's models their native paths on the back ends with these names. */
export function installModels(backendNames: string[]): void {
  for (const backendName of backendNames) {
    registerKernel({ kernelName: DIFFERENTIATED_KERNEL, backendName, kernelFunc: differentiatedKernel });
  }
  if (installed) return;
  installed = true;
  runGraphModelsNatively();
  runLayersModelsNatively();
  runTrainingStepsNatively();
  runRecurrentLayersAsLoops();
  holdWeightsOnce();
  drawDropoutNatively();
  registerCallbackConstructor(EVERY_VERBOSITY, BackgroundFit);
  serialization.registerClass(NativeLayersModel as unknown as serialization.SerializableConstructor<NativeLayersModel>);
  registerGradient(differentiatedGradient);
}
