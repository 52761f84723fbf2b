export { TFJS_NODE_VERSION as version } from '../version';
