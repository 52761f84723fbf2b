import '../index';

export { SummaryFileWriter, summaryFileWriter } from '../node/tensorboard';
