// `tf.data.csv` keeps both quotes of a doubled one, and cuts a quoted field at a line break.
import { data } from '@tensorflow/tfjs';
import { parse } from 'papaparse';
import { isFirst, override } from './patch';

interface Lines {
  iterator(): Promise<{ next(): Promise<IteratorResult<string>> }>;
}

interface Csv {
  base: Lines;
  delimiter: string;
  delimWhitespace: boolean;
  fullColumnNames: string[];
  setColumnNames(): Promise<void>;
  parseRow(line: string, checkCount?: boolean): string[];
}

/** Undefined if the text ends inside quotes. A quote that neither opens nor closes a field stands for itself. */
function fieldsOf(text: string, { delimiter, delimWhitespace }: Csv): string[] | undefined {
  // A run of spaces outside quotes is one delimiter.
  if (delimWhitespace) text = text.replace(/(?<=^| )"(?:[^"]|"")*"| +/g, (run) => (run[0] === ' ' ? ' ' : run)).trim();
  const { data: rows, errors } = parse<string[]>(text, { delimiter, newline: '\n' });
  const fields = rows[0] ?? [''];
  const has = (code: string) => errors.some((error) => error.code === code);
  if (has('MissingQuotes')) {
    if (!has('InvalidQuotes')) return undefined;
    // As in `"Big" Joe`, the last field only began with a quote.
    fields.push(`"${fields.pop()}`);
  }
  return fields;
}

async function* recordsOf(source: Lines, csv: Csv): AsyncGenerator<string> {
  const lines = await source.iterator();
  let open: string[] = [];
  let columns: number | undefined;
  for (let next = await lines.next(); !next.done; next = await lines.next()) {
    const line = columns === undefined && open.length === 0 ? next.value.replace(/^\uFEFF/, '') : next.value;
    const isOpen = line.includes('"') ? !fieldsOf(open.length > 0 ? `"${line}` : line, csv) : open.length > 0;
    open.push(line);
    if (isOpen) continue;
    const record = open.join('\n');
    open = [];
    // In a file of one column, an empty line is a missing value.
    if (record === '' && columns !== 1) continue;
    columns ??= fieldsOf(record, csv)?.length;
    yield record;
  }
  if (open.length > 0) throw new Error(`The csv file ends inside a quoted field, which begins in the line: ${open[0]}`);
}

export function correctCsv(): void {
  const prototype = data.CSVDataset.prototype as unknown as Csv;
  // This comes before any line is read.
  override(prototype, 'setColumnNames', function (setNames) {
    const { base } = this;
    if (isFirst(this, 'records')) this.base = data.generator(() => recordsOf(base, this) as never) as Lines;
    return setNames.call(this);
  });
  prototype.parseRow = function (line, checkCount = true) {
    const fields = fieldsOf(line, this) ?? [line];
    const count = checkCount ? this.fullColumnNames.length : fields.length;
    if (fields.length !== count) {
      throw new Error(`Invalid row in csv file. Should have ${count} elements in a row, but got ${fields}`);
    }
    return fields;
  };
}
