// The script of a web worker that is one of the module's threads.
import { Heap } from '../wasm/heap';
import { runThread, type ThreadStart } from '../wasm/system';

onmessage = ({ data }: MessageEvent<ThreadStart>) => {
  postMessage('started');
  runThread(data, new Heap(data.memory));
};
