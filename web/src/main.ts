import * as tf from '@tensorflow/tfjs';
import { WebGpuBackend, type WeftBackend } from 'weft/browser';
import { byId, runTask } from './page';
import { setUpRace } from './race';
import { runModel, setUpRun } from './run';
import { setUpTrain } from './train';

const choices = [...document.querySelectorAll<HTMLInputElement>('[name=backend]')];

function describeEngine(): string {
  const backend = tf.backend() as WeftBackend;
  if (backend instanceof WebGpuBackend) return backend.adapter;
  const { threads } = backend.engineInfo();
  return `SIMD, ${threads} ${threads === 1 ? 'thread' : 'threads'}`;
}

function chooseBackend(name: string): Promise<void> {
  return runTask(byId('engine-status'), async (report) => {
    const started = await tf.setBackend(name);
    if (!started) await tf.setBackend('weft');
    for (const choice of choices) choice.checked = choice.value === tf.getBackend();
    if (!started) throw new Error('This browser cannot run that back end.');
    report(describeEngine());
  });
}

void chooseBackend('weft').then(() => {
  setUpRun();
  setUpTrain();
  setUpRace();
  for (const choice of choices) choice.onchange = () => chooseBackend(choice.value).then(() => runModel());
  return runModel();
});
