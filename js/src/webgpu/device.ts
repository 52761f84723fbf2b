// The other side of src/backend/webgpu/device.h, as plain data that can be sent to another thread.

export interface DispatchCommand {
  kind: 'addDispatch';
  /** The id of the plan's `DispatchList`. */
  program: number;
  source: string;
  groups: [x: number, y: number];
  slots: Uint32Array;
  /** The part of the last binding's buffer that it sees. */
  uniforms: { offset: number; size: number } | undefined;
}

export interface RunCommand {
  kind: 'run';
  program: number;
  buffers: Uint32Array;
}

export type Command =
  | { kind: 'createBuffer'; buffer: number; size: number }
  | { kind: 'destroyBuffer'; buffer: number }
  | { kind: 'write'; buffer: number; data: Uint8Array<ArrayBuffer> }
  | { kind: 'copy'; from: number; to: number; offset: number; size: number }
  | DispatchCommand
  | RunCommand
  | { kind: 'destroyProgram'; program: number };

export interface WebGpuDeviceInfo {
  adapter: string;
  limits: { bufferBytes: number; storageBuffers: number; float16: boolean };
}

export interface LocalDevice {
  readonly device: GPUDevice;
  /** Submits all that waits, and then a copy between the engine's buffers, by their ids, and the program's. */
  copyNow(from: number | GPUBuffer, to: number | GPUBuffer, size: number): void;
}

export interface DeviceClient extends WebGpuDeviceInfo {
  /** Never throws. A failure is reported by the reads that follow. */
  send(command: Command): void;
  read(buffer: number, size: number): Promise<Uint8Array>;
  /** Exact, or it throws. */
  readSync(buffer: number, size: number): Uint8Array;
  /** Only where the device is on this thread. */
  readonly local?: LocalDevice;
}
