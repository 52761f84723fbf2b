import '../index';

export * from '../node/image';
