// The pieces of the page that its three parts share. Text from files is only ever set as text.
import type { Bar } from '../messages';

export const byId = <T extends Element = HTMLElement>(id: string) => document.getElementById(id) as unknown as T;

export function create<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: Node[]
) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function barRow({ label, share, text, colour = '', marked }: Bar): HTMLElement {
  const bar = create('div', { className: marked ? 'bar marked' : 'bar' });
  Object.assign(bar.style, { width: `${100 * share}%`, background: colour });
  return create(
    'div',
    { className: 'bar-row' },
    create('span', { className: 'name', textContent: label }),
    create('div', { className: 'track' }, bar),
    create('span', { className: 'value', textContent: text }),
  );
}

export const formatMs = (ms: number) => `${ms.toFixed(ms < 10 ? 2 : ms < 100 ? 1 : 0)} ms`;
