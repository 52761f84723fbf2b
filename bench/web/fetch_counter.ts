// Counts the draws and texture fetches of any WebGL 2 program, by adding a counter to each fragment shader. A draw
// first writes its counts in place of its results, and is then done again in earnest.

export interface Traffic {
  draws: number;
  fetches: number;
}

const COUNTER = `
uniform bool is_counting;
float fetches = 0.0;
vec4 counted_texture(sampler2D from, vec2 at) { fetches++; return texture(from, at); }
vec4 counted_texelFetch(sampler2D from, ivec2 at, int level) { fetches++; return texelFetch(from, at, level); }
uvec4 counted_texelFetch(highp usampler2DArray from, ivec3 at, int level) { fetches++; return texelFetch(from, at, level); }
`;

function instrument(source: string): string {
  const target = /\bout (u?vec4) (\w+);/.exec(source);
  if (target === null) return source;
  const counted = source
    .replace(/\b(texture|texelFetch)\(/g, 'counted_$1(')
    .replace(/\bvoid main\(/, 'void counted_main(')
    .replace(/(\s*precision [^;]*;)+/, `$&${COUNTER}`);
  return `${counted}\nvoid main() { counted_main(); if (is_counting) ${target[2]} = ${target[1]}(fetches); }`;
}

function sumOfFirstChannel(gl: WebGL2RenderingContext): number {
  const [, , width, height] = gl.getParameter(gl.VIEWPORT);
  const kind = gl.FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE;
  const floats = gl.getFramebufferAttachmentParameter(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, kind) === gl.FLOAT;
  const texels = new (floats ? Float32Array : Uint32Array)(4 * width * height);
  gl.readPixels(0, 0, width, height, floats ? gl.RGBA : gl.RGBA_INTEGER, floats ? gl.FLOAT : gl.UNSIGNED_INT, texels);
  let total = 0;
  for (let i = 0; i < texels.length; i += 4) total += texels[i];
  return total;
}

/** Comes before any shader is made. Gives a function that counts what some work does. */
export function installFetchCounter(): (work: () => Promise<unknown>) => Promise<Traffic> {
  const { prototype } = WebGL2RenderingContext;
  const { shaderSource } = prototype;
  let traffic: Traffic | undefined;
  prototype.shaderSource = function (shader, source) {
    shaderSource.call(this, shader, instrument(source));
  };
  for (const name of ['drawArrays', 'drawElements'] as const) {
    const draw = prototype[name];
    prototype[name] = function (this: WebGL2RenderingContext, ...args: number[]) {
      if (traffic !== undefined) {
        const isCounting = this.getUniformLocation(this.getParameter(this.CURRENT_PROGRAM), 'is_counting');
        this.uniform1i(isCounting, 1);
        Reflect.apply(draw, this, args);
        traffic.draws++;
        traffic.fetches += sumOfFirstChannel(this);
        this.uniform1i(isCounting, 0);
      }
      Reflect.apply(draw, this, args);
    };
  }
  return async (work) => {
    const counted = (traffic = { draws: 0, fetches: 0 });
    await work().finally(() => (traffic = undefined));
    return counted;
  };
}
