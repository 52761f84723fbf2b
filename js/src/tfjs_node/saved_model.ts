import '../index';

export * from '../node/saved_model';
