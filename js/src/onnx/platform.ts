import type { Services } from './services';

/** What differs between Node and a page. */
export interface OnnxPlatform {
  /** The execution providers that may be able to run here. The first is the default. */
  providers(): readonly string[];
  /** Starts the provider's engine, the first time. Rejects with the reason if it cannot. */
  open(provider: string): Promise<Services>;
  /** The bytes at a path or a URL. */
  read(location: string): Promise<Uint8Array>;
  /** Whether the engine opens a model's path itself, and finds its external data beside it. */
  opensFiles: boolean;
}
