// TF.js passes a single tensor bare, and several in an array.

export const oneOrAll = <T>(values: T[]) => (values.length === 1 ? values[0] : values);

export const asList = <T>(values: T | T[]) => (Array.isArray(values) ? values : [values]);
