// Files and folders, whether chosen or dropped anywhere on the page.
import type { Upload } from '../messages';

const MOST_FILES = 5000;

/** Such as `.git`, and the `._model.json` that macOS leaves beside a file. */
const isHidden = (name: string) => name.startsWith('.') || name === '__MACOSX';

async function collect(entry: FileSystemEntry, found: Upload[]): Promise<void> {
  if (entry.isFile) {
    const path = entry.fullPath.slice(1);
    const file = await new Promise<File>((resolve, reject) =>
      (entry as FileSystemFileEntry).file(resolve, () => reject(new Error(`${path} cannot be read.`))),
    );
    if (found.push({ path, file }) > MOST_FILES) throw new Error(`That is more than ${MOST_FILES} files.`);
    return;
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  // A folder's entries come in batches.
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) return;
    for (const child of batch) if (!isHidden(child.name)) await collect(child, found);
  }
}

/** The items have to be taken during the event. The files of their folders can be read later. */
function dropped({ items }: DataTransfer): () => Promise<Upload[]> {
  const taken = [...items].map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  return async () => {
    const found: Upload[] = [];
    for (const { entry, file } of taken) {
      if (entry?.isDirectory) await collect(entry, found);
      else if (file) found.push({ path: file.name, file });
    }
    return found;
  };
}

export function onUploads(take: (read: () => Promise<Upload[]>) => void): void {
  for (const input of document.querySelectorAll<HTMLInputElement>('input[type=file]')) {
    input.onchange = () => {
      const chosen = [...(input.files ?? [])].map((file) => ({ path: file.webkitRelativePath || file.name, file }));
      input.value = '';
      if (chosen.length > 0) take(async () => chosen.filter(({ path }) => !path.split('/').slice(1).some(isHidden)));
    };
  }
  const highlight = (event: DragEvent, isOver: boolean) => {
    event.preventDefault();
    document.body.classList.toggle('dragging', isOver);
  };
  window.ondragover = (event) => highlight(event, true);
  window.ondragleave = (event) => highlight(event, false);
  window.ondrop = (event) => {
    highlight(event, false);
    if (event.dataTransfer?.types.includes('Files')) take(dropped(event.dataTransfer));
  };
}
