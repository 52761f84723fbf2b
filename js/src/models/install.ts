import { LayersModel, registerCallbackConstructor } from '@tensorflow/tfjs';
import { markWhenReady, readModelsWithEngine } from '../keras/load';
import { correctCallbacks } from '../tfjs/callbacks';
import { markStockClasses } from '../tfjs/classes';
import { correctCompiling } from '../tfjs/compile';
import { correctCsv } from '../tfjs/csv';
import { disposeSharedLayers } from '../tfjs/disposal';
import { correctFitting } from '../tfjs/fit';
import { adaptLoadsFromMemory } from '../tfjs/handlers';
import { correctLayers } from '../tfjs/layers';
import { correctOptimizers } from '../tfjs/optimizers';
import { isFirst } from '../tfjs/patch';
import { correctPenalties } from '../tfjs/penalties';
import { EpochMetrics, sumMetricsOverBatches } from '../tfjs/metric_sums';
import { keepWeightOrder } from '../tfjs/weight_order';
import { BackgroundFit } from './background_fit';
import { drawDropoutNatively } from './dropout';
import { runGraphModelsNatively } from './graph_model';
import { runLayersModelsNatively } from './layers_model';
import { holdWeightsOnce } from './loading';
import { runRecurrentLayersAsLoops } from './recurrence';

const EVERY_VERBOSITY = 0;

/** Corrects TF.js's front end on every back end, and gives its models their native paths on weft's. */
export function installModels(): void {
  if (!isFirst(LayersModel, 'models')) return;
  correctLayers();
  correctPenalties();
  keepWeightOrder();
  correctOptimizers();
  correctCompiling();
  correctFitting();
  correctCallbacks();
  correctCsv();
  disposeSharedLayers();

  runGraphModelsNatively();
  runLayersModelsNatively();
  runRecurrentLayersAsLoops();
  drawDropoutNatively();
  sumMetricsOverBatches();
  readModelsWithEngine();
  adaptLoadsFromMemory(markWhenReady);
  holdWeightsOnce();
  registerCallbackConstructor(EVERY_VERBOSITY, EpochMetrics);
  registerCallbackConstructor(EVERY_VERBOSITY, BackgroundFit);
  markStockClasses();
}
