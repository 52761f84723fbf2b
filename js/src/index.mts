// For ES modules. They share one instance with CommonJS, since TF.js has one engine.
export * from './index.js';
export { default } from './index.js';
