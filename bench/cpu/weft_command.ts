// weft is timed through its command, as a user would time it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readNpy } from '../npy';
import { onCores, run, type Command } from './commands';
import { argumentsOf, fileOf, PUBLISHED, readJob, type TrainingJob } from './models';
import type { Program } from './program';

function trainingArguments(model: string, x: string, y: string): string[] {
  const { batchSize } = readJob<TrainingJob>(model);
  return ['--x', fileOf(model, x), '--y', fileOf(model, y), '--batch-size', `${batchSize}`];
}

export class WeftCommand implements Program {
  private model = '';

  /** `folder` is for the files that the command writes. */
  constructor(
    private readonly build: string,
    private readonly threads: number,
    private readonly folder: string,
  ) {}

  async load(model: string): Promise<ArrayLike<number>[]> {
    this.model = model;
    return model in PUBLISHED ? this.outputs(model) : [this.losses(model)];
  }

  async medianMs(budgetMs: number): Promise<number> {
    const { model } = this;
    const work = model in PUBLISHED ? argumentsOf(model) : ['--train', ...trainingArguments(model, 'x.npy', 'y.npy')];
    return JSON.parse(this.output('bench', model, [...work, '--seconds', `${budgetMs / 1000}`, '--json'])).median_ms;
  }

  /** The command that computes a published model's outputs once. */
  inferOnce(model: string): Command {
    return this.command('run', model, [...argumentsOf(model), '--out-dir', join(this.folder, model)]);
  }

  countFlops(model: string): number {
    const profile = this.output('bench', model, [...argumentsOf(model), '--runs', '1', '--profile', '--json']);
    return (JSON.parse(profile).kernels as { flops: number }[]).reduce((sum, { flops }) => sum + flops, 0);
  }

  private outputs(model: string): ArrayLike<number>[] {
    run(this.inferOnce(model));
    return PUBLISHED[model].outputs.map((_, i) => readNpy(join(this.folder, model, `${i}.npy`)).values);
  }

  /** The data is a single batch, so an epoch's loss is a step's. */
  private losses(model: string): number[] {
    const log = join(this.folder, `${model}.csv`);
    const epochs = ['--epochs', `${readJob<TrainingJob>(model).checkedSteps}`];
    this.output('train', model, [...trainingArguments(model, 'first_x.npy', 'first_y.npy'), ...epochs, '--log', log]);
    const [header, ...rows] = readFileSync(log, 'utf8').trim().split('\n');
    const column = header.split(',').indexOf('loss');
    return rows.map((row) => Number(row.split(',')[column]));
  }

  private command(verb: string, model: string, args: string[]): Command {
    const engine = ['--device', 'cpu', '--precision', 'float32', '--threads', `${this.threads}`];
    return [join(this.build, 'weft'), verb, fileOf(model, 'model.json'), ...args, ...engine];
  }

  private output(verb: string, model: string, args: string[]): string {
    return run(onCores(this.threads, this.command(verb, model, args))).stdout;
  }
}
