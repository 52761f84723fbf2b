export { ProgbarLogger, TensorBoardCallback, type TensorBoardCallbackArgs } from '../index';
export { tensorBoard } from '../node/tensorboard';
