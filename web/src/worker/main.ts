// The worker that holds TF.js, weft and the model.
import { messageOf, type Request } from '../messages';
import { beginCall, interrupt, reply } from './current_call';
import { openModel, run, switchBackend, time, timeLane } from './inference';
import { train } from './training';

const services = { switchBackend, openModel, run, time, timeLane, train };
export type Services = typeof services;

onmessage = async ({ data }: MessageEvent<Request>) => {
  if (data === 'interrupt') return interrupt();
  beginCall();
  try {
    reply({ result: await Reflect.apply(services[data.name as keyof Services], undefined, data.args) });
  } catch (error) {
    reply({ error: messageOf(error) });
  }
};
