// The pieces of the page that its three parts share. Text from files is only ever set as text.

export const byId = <T extends Element = HTMLElement>(id: string) => document.getElementById(id) as unknown as T;

export function create<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
) {
  return Object.assign(document.createElement(tag), properties);
}

let busy = false;

/** Runs one task at a time, since they share the back end. What the task reports, or throws, is shown in `status`. */
export async function runTask(
  status: HTMLElement,
  task: (report: (text: string) => void) => Promise<void>,
): Promise<void> {
  if (busy) return;
  const lock = (locked: boolean) => {
    busy = locked;
    document.querySelectorAll<HTMLInputElement>('[data-locks]').forEach((control) => (control.disabled = locked));
  };
  lock(true);
  status.classList.remove('failed');
  try {
    await task((text) => (status.textContent = text));
  } catch (error) {
    status.classList.add('failed');
    status.textContent = error instanceof Error ? error.message : String(error);
  } finally {
    lock(false);
  }
}

export interface Bar {
  label: string;
  /** From 0 to 1. */
  share: number;
  text: string;
  marked: boolean;
}

export function showBars(parent: HTMLElement, bars: Bar[]): HTMLElement {
  const cells = bars.flatMap(({ label, share, text, marked }) => {
    const track = create('div', { className: 'track' });
    track.appendChild(create('div', { className: marked ? 'bar marked' : 'bar' })).style.width = `${100 * share}%`;
    return [create('span', { textContent: label }), track, create('span', { textContent: text })];
  });
  parent.replaceChildren(...cells);
  return parent;
}

export function onFiles(zone: HTMLElement, take: (files: File[]) => void): void {
  const input = zone.querySelector('input') as HTMLInputElement;
  input.onchange = () => {
    if (input.files?.length) take([...input.files]);
    input.value = '';
  };
  zone.ondragleave = () => zone.classList.remove('over');
  zone.ondragover = (event) => {
    event.preventDefault();
    zone.classList.add('over');
  };
  zone.ondrop = (event) => {
    event.preventDefault();
    zone.classList.remove('over');
    if (event.dataTransfer?.files.length) take([...event.dataTransfer.files]);
  };
}

export const formatMs = (ms: number) => `${ms.toFixed(ms < 10 ? 2 : ms < 100 ? 1 : 0)} ms`;
