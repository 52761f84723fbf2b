import type { Engine } from '../engine/engine';

/** What differs between Node and a page. */
export interface Platform {
  /** The execution providers that can run here. The first is the default. */
  providers(): readonly string[];
  /** Called once for each provider that is used. */
  openEngine(provider: string): Promise<Engine>;
  /** The bytes at a path or a URL. */
  read(location: string): Promise<Uint8Array>;
  /** Whether the engine opens a model's path itself, and finds its external data beside it. */
  readonly opensFiles: boolean;
}
