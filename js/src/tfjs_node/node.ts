export { node } from '../index';
