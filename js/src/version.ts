export const WEFT_VERSION = '0.1.0';
/** The release of tfjs-node whose interface this package has. */
export const TFJS_NODE_VERSION = '4.22.0';
