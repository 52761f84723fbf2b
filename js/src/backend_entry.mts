// For ES modules. They share one instance with CommonJS, since TF.js has one engine.
export * from './backend_entry.js';
