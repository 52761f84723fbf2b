import '../index';

export { WeftBackend as NodeJSKernelBackend } from '../backend_entry';
