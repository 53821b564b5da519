// The server counts code points, and the editor UTF-16 units. They differ after an emoji.

export const toCodePoints = (text: string, offset: number) => [...text.slice(0, offset)].length;

export function offsetsOf(text: string): (codePoints: number) => number {
  const offsets: number[] = [];
  let offset = 0;
  for (const character of text) {
    offsets.push(offset);
    offset += character.length;
  }
  return (codePoints) => offsets[codePoints] ?? text.length;
}
