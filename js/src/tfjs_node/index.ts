// This folder answers to the paths under tfjs-node's `dist/` that programs import.
export * from '../index';
