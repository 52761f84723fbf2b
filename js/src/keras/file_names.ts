export const isKerasFile = (path: string) => /\.(keras|h5|hdf5)$/i.test(path);
