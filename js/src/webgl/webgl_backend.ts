import {
  util,
  type DataToGPUOptions,
  type DataType,
  type GPUData,
  type Tensor,
  type TensorInfo,
  type WebGLData,
  type WebGPUData,
} from '@tensorflow/tfjs-core';
import { GpuBackend } from '../backend/gpu_backend';
import { drawnAtItsSize, sizeOfPicture, type Picture } from '../backend/picture';
import { makeTensor, shapeOfData } from '../tfjs/engine';
import type { CompiledModule } from '../wasm/instantiate';
import { WasmEngine, type WasmPlatform } from '../wasm/wasm_engine';
import { exportTexture, importPicture, importTexture, showPicture } from './conversions';
import type { WebGlDevice } from './device';

/** Not `webgl`, since libraries that see that name send GLSL of their own. */
export const WEBGL_BACKEND_NAME = 'weft-webgl';

const TEXTURE_SOURCES = ['HTMLVideoElement', 'HTMLImageElement', 'HTMLCanvasElement', 'OffscreenCanvas', 'ImageBitmap'];

/** Undefined for what only looks like a canvas, or has too few bytes. */
function uploadable(picture: Picture): TexImageSource | Uint8Array | Uint8ClampedArray | undefined {
  const [height, width] = sizeOfPicture(picture);
  if ('data' in picture) return picture.data.length >= 4 * height * width ? picture.data : undefined;
  if (!TEXTURE_SOURCES.some((name) => name in globalThis && picture instanceof Reflect.get(globalThis, name))) return;
  const isScaled = 'naturalWidth' in picture && (picture.naturalWidth !== width || picture.naturalHeight !== height);
  return isScaled ? drawnAtItsSize(picture).canvas : picture;
}

export class WebGlBackend extends GpuBackend {
  /** @internal */
  static async start(wasm: CompiledModule, platform: WasmPlatform, device: WebGlDevice): Promise<WebGlBackend> {
    return new WebGlBackend(await WasmEngine.startAsync(wasm, platform, device), device);
  }

  private constructor(
    planner: WasmEngine,
    private readonly webgl: WebGlDevice,
  ) {
    super(planner, webgl, 'webgl', webgl.info.adapter);
  }

  /** For the program's own textures and shaders. After a lost context, it is a new one. */
  override get gl(): WebGL2RenderingContext {
    const { context } = this.webgl;
    context.isShared = true;
    return context.gl;
  }

  /** Where programs for TF.js's back end look for it. */
  get gpgpu(): { gl: WebGL2RenderingContext } {
    return { gl: this.gl };
  }

  getGPGPUContext(): { gl: WebGL2RenderingContext } {
    return this.gpgpu;
  }

  /** A copy, which is deleted with `tensorRef`. */
  override readToGPU(dataId: object, { customTexShape }: DataToGPUOptions = {}): GPUData {
    const size = util.sizeFromShape(shapeOfData(dataId));
    const texShape = customTexShape ?? util.sizeToSquarishShape(Math.max(Math.ceil(size / 4), 1));
    this.checkTextureShape('dataToGPU', texShape);
    if (texShape[0] * texShape[1] * 4 < size) {
      throw new Error(`customTexShape is too small: [${texShape}] texels cannot hold ${size} elements.`);
    }
    const source = this.locate(dataId);
    const { gl } = this;
    const texture = exportTexture(this.webgl, source, texShape);
    return { tensorRef: this.copyWithCleanup(source, () => gl.deleteTexture(texture)), texture, texShape };
  }

  override createTensorFromGPUData(values: WebGLData | WebGPUData, shape: number[], dtype: DataType): Tensor {
    if (!('texture' in values)) throw new Error('weft-webgl makes tensors from a texture, and not from a GPUBuffer.');
    const { texture, width, height } = values;
    const channels = Array.from(values.channels || 'RGBA', (letter) => 'RGBA'.indexOf(letter));
    if (channels.length > 4 || channels.includes(-1)) {
      throw new Error(`The channels of a texture are up to four of the letters RGBA, not '${values.channels}'.`);
    }
    if (!this.gl.isTexture(texture)) throw new Error('The texture is invalid. It must be one of tf.backend().gl.');
    this.checkTextureShape('A tensor from a texture', [height, width]);
    util.assertNonNegativeIntegerDimensions(shape);
    const size = util.sizeFromShape(shape);
    if (size > 4 * this.webgl.info.textureSize ** 2) throw new Error(`[${shape}] is larger than a texture can be.`);
    const fill = (buffer: number) =>
      importTexture(this.webgl, { texture, width, height, channels }, buffer, size, dtype);
    return makeTensor(this.filled(shape, dtype, fill), this);
  }

  /** @internal */
  override uploadPicture(picture: Picture, channels: number): TensorInfo | undefined {
    const shape = [...sizeOfPicture(picture), channels];
    const source = this.isTextureShape(shape) && channels <= 4 ? uploadable(picture) : undefined;
    return source && this.filled(shape, 'int32', (buffer) => importPicture(this.webgl, source, shape, buffer));
  }

  /** @internal */
  override renderPicture({ dataId, shape }: TensorInfo): CanvasImageSource | undefined {
    const { canvas } = this.webgl.context.gl;
    // The page shows that canvas, and has drawn its own things on it.
    if (Reflect.get(canvas, 'isConnected')) return undefined;
    const { buffer } = this.locate(dataId, shape);
    return buffer !== undefined && showPicture(this.webgl, buffer, shape[0], shape[1]) ? canvas : undefined;
  }

  private isTextureShape(shape: number[]): boolean {
    return shape.every((size) => Number.isInteger(size) && size >= 1 && size <= this.webgl.info.textureSize);
  }

  private checkTextureShape(subject: string, shape: number[]): void {
    if (this.isTextureShape(shape)) return;
    throw new Error(`${subject}: the sides of a texture are 1 to ${this.webgl.info.textureSize} here, not [${shape}].`);
  }
}

// Only `weft-webgl` has this.
declare module '@tensorflow/tfjs-core/dist/backends/backend' {
  interface KernelBackend {
    readonly gl: WebGL2RenderingContext;
  }
}
