import { Callback } from '@tensorflow/tfjs';
import { activeBackend } from '../backend/active';

/** Joins every `fit` and `fitDataset`, to compute each step on another thread while the event loop goes on. */
export class BackgroundFit extends Callback {
  override async onBatchEnd(): Promise<void> {
    await activeBackend()?.scheduler.settleAsync();
  }
}
