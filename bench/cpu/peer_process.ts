// A peer's runner is one process for all models, since some runtimes take seconds to start.
//
// It reads requests from stdin, and answers each with a line on file descriptor 3, where no runtime logs:
//   load FOLDER   Loads that model, and writes its results as float32 to 0.bin, 1.bin... in the working directory.
//   time MS       Repeats the work for that long, and answers with the median in milliseconds.
// It exits at the end of its input, and on any error.
import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import type { Command } from './commands';
import { fileOf } from './models';
import type { Program } from './program';

export function readResults(folder: string): Float32Array[] {
  const results: Float32Array[] = [];
  for (let file; existsSync((file = join(folder, `${results.length}.bin`)));)
    results.push(new Float32Array(new Uint8Array(readFileSync(file)).buffer));
  return results;
}

function start([program, ...args]: Command, cwd: string) {
  // Detached, because a background job that has a stopped process is sent SIGHUP when its shell exits.
  const child = spawn(program, args, { cwd, detached: true, stdio: ['pipe', 'ignore', 'pipe', 'pipe'] });
  let log = '';
  const note = (text: unknown) => (log += text);
  child.stderr?.on('data', note);
  child.on('error', note);
  // A write fails only if the runner has ended, which the missing answer reports with a better reason.
  child.stdin?.on('error', () => {});
  const ended = new Promise((resolve) => child.on('close', (status, signal) => resolve(signal ?? status)));
  const answers = createInterface(child.stdio[3] as Readable)[Symbol.asyncIterator]();
  return { child, answers, ended, log: () => log };
}

/** Node ends a crash with a stack and its version, so the last line that names an error says more. */
function reasonIn(log: string): string {
  const lines = log.trim().split('\n').reverse();
  return (lines.find((line) => /Error\b/.test(line)) ?? lines[0]).trim();
}

export class PeerProcess implements Program {
  private runner?: ReturnType<typeof start>;

  /** `folder` becomes the runner's working directory. */
  constructor(
    private readonly command: Command,
    private readonly folder: string,
  ) {
    mkdirSync(folder, { recursive: true });
  }

  async load(model: string): Promise<Float32Array[]> {
    await this.ask(`load ${fileOf(model)}`);
    const results = readResults(this.folder);
    for (const i of results.keys()) rmSync(join(this.folder, `${i}.bin`));
    return results;
  }

  async medianMs(budgetMs: number): Promise<number> {
    return Number(await this.ask(`time ${budgetMs}`));
  }

  /** A later request starts a new process. */
  close(): void {
    this.runner?.child.kill('SIGKILL');
    this.runner = undefined;
  }

  /** Between requests the process is stopped, because thread pools spin while they wait and would slow the others. */
  private async ask(request: string): Promise<string> {
    const { child, answers, ended, log } = (this.runner ??= start(this.command, this.folder));
    child.kill('SIGCONT');
    child.stdin?.write(`${request}\n`);
    const answer = await answers.next();
    if (answer.done) {
      const status = await ended;
      this.close();
      throw new Error(`ended with ${status}: ${reasonIn(log())}`);
    }
    child.kill('SIGSTOP');
    return answer.value;
  }
}
