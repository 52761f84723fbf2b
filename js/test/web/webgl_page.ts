// The script of the page in webgl.test.ts.
import * as tf from '@tensorflow/tfjs';
import * as weft from 'weft/browser';
import * as cases from './gpu_cases';

Object.assign(globalThis, { tf, weft, cases });
