import '../index';

export { WeftBackend as NodeJSKernelBackend } from '../backend/backend';
