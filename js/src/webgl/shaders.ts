/** One triangle that covers the viewport. */
const VERTEX_SOURCE = `#version 300 es
void main() { gl_Position = vec4((gl_VertexID & 1) * 4 - 1, (gl_VertexID & 2) * 2 - 1, 0, 1); }`;

export interface Shader {
  program: WebGLProgram;
  fragment: WebGLShader;
  /** Known once it has been used. */
  numbers?: WebGLUniformLocation | null;
}

/** Nothing asks about a shader before it is needed, so the browser compiles them side by side. */
export class Compiler {
  private readonly vertex: WebGLShader;
  private readonly parallel: KHR_parallel_shader_compile | null;
  private readonly units: Int32Array;

  constructor(
    private readonly gl: WebGL2RenderingContext,
    textureUnits: number,
  ) {
    this.parallel = gl.getExtension('KHR_parallel_shader_compile');
    this.vertex = this.compile(gl.VERTEX_SHADER, VERTEX_SOURCE);
    this.units = Int32Array.from({ length: textureUnits }, (_, unit) => unit);
  }

  start(source: string): Shader {
    const { gl } = this;
    const [program, fragment] = [gl.createProgram(), this.compile(gl.FRAGMENT_SHADER, source)];
    gl.attachShader(program, this.vertex);
    gl.attachShader(program, fragment);
    gl.linkProgram(program);
    return { program, fragment };
  }

  /** Whether using it would not stall the page, as far as the browser tells. */
  isReady({ program, numbers }: Shader): boolean {
    if (numbers !== undefined || this.parallel === null) return true;
    return this.gl.getProgramParameter(program, this.parallel.COMPLETION_STATUS_KHR) !== false;
  }

  use(shader: Shader, numbers: Uint32Array): void {
    const { gl } = this;
    const { program, fragment } = shader;
    if (shader.numbers === undefined && !gl.getProgramParameter(program, gl.LINK_STATUS)) {
      throw new Error(`a shader did not compile: ${gl.getShaderInfoLog(fragment) || gl.getProgramInfoLog(program)}`);
    }
    gl.useProgram(program);
    if (shader.numbers === undefined) {
      shader.numbers = gl.getUniformLocation(program, 'numbers');
      gl.uniform1iv(gl.getUniformLocation(program, 'textures'), this.units);
    }
    gl.uniform4uiv(shader.numbers, numbers);
  }

  destroy({ program, fragment }: Shader): void {
    this.gl.deleteProgram(program);
    this.gl.deleteShader(fragment);
  }

  private compile(type: number, source: string): WebGLShader {
    const shader = this.gl.createShader(type) as WebGLShader;
    this.gl.shaderSource(shader, source);
    this.gl.compileShader(shader);
    return shader;
  }
}
