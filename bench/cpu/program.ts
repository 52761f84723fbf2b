/** weft or a peer, on a fixed number of threads. */
export interface Program {
  /** Makes this the model to time. Gives its outputs, or its first losses if it is trained. */
  load(model: string): Promise<ArrayLike<number>[]>;
  /** Repeats an inference or a training step for that long, and gives the median time. */
  medianMs(budgetMs: number): Promise<number>;
}
