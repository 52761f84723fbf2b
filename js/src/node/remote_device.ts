// WebGPU under Node. The device lives on a worker, so that this thread can wait for it in a synchronous read.
import { once } from 'node:events';
import { join } from 'node:path';
import { MessageChannel, receiveMessageOnPort, Worker, type MessagePort } from 'node:worker_threads';
import type { Command, DeviceClient, WebGpuDeviceInfo } from '../webgpu/device';

export interface DeviceWorkerData {
  /** Takes the answers to synchronous reads, after each of which `answered` is set. */
  port: MessagePort;
  answered: Int32Array;
}

export interface Request {
  commands: Command[];
  read?: { buffer: number; size: number; id: number | undefined };
}

export interface Answer {
  id: number | undefined;
  /** The bytes, or a message. */
  result: Uint8Array | string;
}

const LONGEST_WAIT_AT_EXIT_MS = 30_000;

function bytesOf({ result }: Answer): Uint8Array {
  if (typeof result === 'string') throw new Error(result);
  return result;
}

export class RemoteDevice implements DeviceClient {
  readonly adapter: string;
  readonly limits: WebGpuDeviceInfo['limits'];
  private commands: Command[] = [];
  private readonly waiting = new Map<number | undefined, (answer: Answer) => void>();
  private nextId = 0;
  private ended: string | undefined;

  static async open(): Promise<RemoteDevice> {
    const { port1, port2 } = new MessageChannel();
    const workerData: DeviceWorkerData = { port: port2, answered: new Int32Array(new SharedArrayBuffer(4)) };
    const worker = new Worker(join(__dirname, 'device_worker.js'), { workerData, transferList: [port2], execArgv: [] });
    const [info] = (await once(worker, 'message')) as [WebGpuDeviceInfo];
    return new RemoteDevice(worker, { ...workerData, port: port1 }, info);
  }

  private constructor(
    private readonly worker: Worker,
    private readonly link: DeviceWorkerData,
    info: WebGpuDeviceInfo,
  ) {
    ({ adapter: this.adapter, limits: this.limits } = info);
    worker.on('message', (answer: Answer) => this.waiting.get(answer.id)?.(answer));
    worker.on('error', ({ message }) => {
      const result = (this.ended = `The WebGPU device is lost. The cause: ${message}`);
      this.waiting.forEach((resolve, id) => resolve({ id, result }));
    });
    worker.unref();
    process.once('exit', () => this.waitUntilIdle());
  }

  send(command: Command): void {
    this.commands.push(command);
    if (command.kind === 'run') this.post();
  }

  async read(buffer: number, size: number): Promise<Uint8Array> {
    if (this.ended !== undefined) throw new Error(this.ended);
    const id = this.nextId++;
    this.post({ buffer, size, id });
    this.worker.ref();
    const answer = await new Promise<Answer>((resolve) => this.waiting.set(id, resolve));
    this.waiting.delete(id);
    if (this.waiting.size === 0) this.worker.unref();
    return bytesOf(answer);
  }

  readSync(buffer: number, size: number): Uint8Array {
    if (this.ended !== undefined) throw new Error(this.ended);
    const { port, answered } = this.link;
    Atomics.store(answered, 0, 0);
    this.post({ buffer, size, id: undefined });
    while (Atomics.load(answered, 0) === 0) Atomics.wait(answered, 0, 0);
    return bytesOf(receiveMessageOnPort(port)?.message as Answer);
  }

  /** Dawn aborts the process if a shader finishes compiling while Node is tearing the worker down. */
  private waitUntilIdle(): void {
    if (this.ended !== undefined) return;
    Atomics.store(this.link.answered, 0, 0);
    this.worker.postMessage('idle');
    Atomics.wait(this.link.answered, 0, 0, LONGEST_WAIT_AT_EXIT_MS);
  }

  private post(read?: Request['read']): void {
    const { commands } = this;
    this.commands = [];
    const data = commands.flatMap((command) => (command.kind === 'write' ? [command.data.buffer] : []));
    this.worker.postMessage({ commands, read } satisfies Request, data);
  }
}
