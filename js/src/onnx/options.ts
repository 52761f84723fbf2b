// Each option of ONNX Runtime is honoured, cannot change a result, or is refused by name.
import type { InferenceSession } from 'onnxruntime-common';

type Test = (value: unknown) => boolean;

const anything: Test = () => true;
const off: Test = (value) => !value;
const isEmpty: Test = (value) => Object.keys(value as object).length === 0;
const isLocation: Test = (value) =>
  typeof value === 'object' ? Object.values(value ?? {}).every(isLocation) : value === 'cpu' || value === 'gpu-buffer';

/** The entries of `extra` that only tune ONNX Runtime's threads, memory and optimiser. */
const TUNING =
  /^(session\.(intra_op|inter_op|disable_prepacking|use_env_allocators|force_spinning_stop)|memory\.|optimization\.)/;

function isTuning(value: unknown, path = ''): boolean {
  if (typeof value !== 'object' || value === null) return TUNING.test(path);
  return Object.entries(value).every(([key, inner]) => isTuning(inner, path === '' ? key : `${path}.${key}`));
}

const LOGGING = { logSeverityLevel: anything, logVerbosityLevel: anything };

/** For each option, the values that weft takes. */
const SESSION_OPTIONS: Readonly<Record<string, Test>> = {
  // Honoured elsewhere.
  executionProviders: anything,
  externalData: Array.isArray,
  preferredOutputLocation: isLocation,
  freeDimensionOverrides: (sizes) =>
    Object.values(sizes as object).every((size) => Number.isInteger(size) && size >= 0),
  // The engine settles these for the whole process.
  intraOpNumThreads: anything,
  interOpNumThreads: anything,
  executionMode: anything,
  graphOptimizationLevel: anything,
  enableCpuMemArena: anything,
  enableMemPattern: anything,
  enableGraphCapture: anything,
  profileFilePrefix: anything,
  logId: anything,
  ...LOGGING,
  extra: isTuning,
  // These promise a file.
  enableProfiling: off,
  optimizedModelFilePath: off,
};

const RUN_OPTIONS: Readonly<Record<string, Test>> = {
  ...LOGGING,
  tag: anything,
  extra: isTuning,
  terminate: off,
  activeLoraAdapters: isEmpty,
};

function check(kind: string, accepted: Readonly<Record<string, Test>>, options: object): void {
  const refused = Object.entries(options)
    .filter(([name, value]) => value != null && !(Object.hasOwn(accepted, name) && accepted[name](value)))
    .map(([name, value]) => `${name}: ${JSON.stringify(value)?.slice(0, 100)}`);
  if (refused.length > 0) throw new Error(`weft does not support these ${kind} options: ${refused.join(', ')}`);
}

export const checkSessionOptions = (options: InferenceSession.SessionOptions) =>
  check('session', SESSION_OPTIONS, options);
export const checkRunOptions = (options: InferenceSession.RunOptions) => check('run', RUN_OPTIONS, options);
