// The script of a worker that is one of the WebAssembly module's threads.
import { workerData } from 'node:worker_threads';
import { Heap } from '../wasm/heap';
import { runThread, type ThreadStart } from '../wasm/system';

const start = workerData as ThreadStart;
runThread(start, new Heap(start.memory));
