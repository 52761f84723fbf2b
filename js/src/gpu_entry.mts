// For ES modules. They share one instance with CommonJS, since TF.js has one engine.
export * from './gpu_entry.js';
export { default } from './gpu_entry.js';
