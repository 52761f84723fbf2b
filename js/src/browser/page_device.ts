import type { Command, DeviceClient } from '../webgpu/device';
import { Executor } from '../webgpu/executor';

const WIDTH = 1024;
const MOST_ROWS = 2048;
/** Alpha does not survive the trip. */
const BYTES_PER_PIXEL = 3;
/** The first pixel's colour, which shows that the device has drawn. */
const MARK = [1, 2, 3];

const SHADER = `
@group(0) @binding(0) var<storage> words: array<u32>;
struct Corner { @builtin(position) position: vec4f, @location(0) @interpolate(flat) first: u32 }
@vertex fn corner(@builtin(vertex_index) i: u32, @builtin(instance_index) first: u32) -> Corner {
  return Corner(vec4f(f32(i & 1u) * 4 - 1, f32(i >> 1u) * 4 - 1, 0, 1), first);
}
fn byte_at(i: u32) -> f32 { return f32((words[i / 4u] >> (i % 4u * 8u)) & 255u); }
@fragment fn colour(at: Corner) -> @location(0) vec4f {
  let pixel = u32(at.position.y) * ${WIDTH}u + u32(at.position.x);
  let i = at.first + (pixel - 1u) * ${BYTES_PER_PIXEL}u;
  return vec4f(select(vec3f(byte_at(i), byte_at(i + 1u), byte_at(i + 2u)), vec3f(${MARK}), pixel == 0u) / 255, 1);
}`;

/** WebGPU has no synchronous read, but a canvas has. So this draws a buffer's bytes as pixels, and reads those. */
class CanvasReader {
  private readonly source = new OffscreenCanvas(WIDTH, 1).getContext('webgpu') as GPUCanvasContext;
  private readonly copy = new OffscreenCanvas(WIDTH, 1).getContext('2d', {
    willReadFrequently: true,
  }) as OffscreenCanvasRenderingContext2D;
  private readonly pipeline: GPURenderPipeline;

  constructor(private readonly device: GPUDevice) {
    const format = navigator.gpu.getPreferredCanvasFormat();
    const module = device.createShaderModule({ code: SHADER });
    this.source.configure({ device, format, alphaMode: 'opaque' });
    this.pipeline = device.createRenderPipeline({
      layout: 'auto',
      vertex: { module },
      fragment: { module, targets: [{ format }] },
    });
  }

  /** Undefined if the device has drawn nothing. */
  read(buffer: GPUBuffer, size: number): Uint8Array | undefined {
    const bytes = new Uint8Array(size);
    for (let at = 0; at < size;) {
      const rows = Math.min(MOST_ROWS, Math.ceil(((size - at) / BYTES_PER_PIXEL + 1) / WIDTH));
      const pixels = this.draw(buffer, at, rows);
      if (MARK.some((value, i) => pixels[i] !== value)) return undefined;
      for (let i = 4; i < pixels.length && at < size; i++) if (i % 4 < BYTES_PER_PIXEL) bytes[at++] = pixels[i];
    }
    return bytes;
  }

  private draw(buffer: GPUBuffer, firstByte: number, rows: number): Uint8ClampedArray {
    const { device, source, copy, pipeline } = this;
    source.canvas.height = copy.canvas.height = rows;
    const encoder = device.createCommandEncoder();
    const view = source.getCurrentTexture().createView();
    const pass = encoder.beginRenderPass({ colorAttachments: [{ view, loadOp: 'clear', storeOp: 'store' }] });
    pass.setPipeline(pipeline);
    const entries = [{ binding: 0, resource: { buffer } }];
    pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
    pass.draw(3, 1, 0, firstByte);
    pass.end();
    device.queue.submit([encoder.finish()]);
    copy.drawImage(source.canvas, 0, 0);
    return copy.getImageData(0, 0, WIDTH, rows).data;
  }
}

/** The device of a page or a web worker, on its own thread. */
export async function openPageDevice(): Promise<DeviceClient> {
  if (navigator.gpu === undefined) throw new Error('This browser has no WebGPU, or the page is not a secure context.');
  const executor = await Executor.open(navigator.gpu);
  let canvas: CanvasReader | undefined;
  return {
    adapter: executor.adapter,
    limits: executor.limits,
    send: (command: Command) => executor.send(command),
    read: (buffer, size) => executor.read(buffer, size),
    readSync(buffer, size) {
      const source = executor.bufferNow(buffer);
      const bytes = (canvas ??= new CanvasReader(executor.device)).read(source, size);
      if (bytes === undefined) executor.throwIfFailed('it drew nothing for a synchronous read');
      return bytes as Uint8Array;
    },
  };
}
