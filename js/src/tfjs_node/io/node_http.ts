import '../../index';

export { nodeHTTPRequest } from '../../node/io';
