/** The part of the axis on screen. `undefined` stands for all of it, however the run grows. */
export type Span = [left: number, right: number]

const NARROWEST_MS = 10

export function clamp([left, right]: Span, length: number): Span | undefined {
  const size = Math.max(NARROWEST_MS, right - left)
  if (size >= length) return undefined
  const start = Math.max(0, Math.min(length - size, left))
  return [start, start + size]
}

/** `anchor` is the point that stays put, from 0 at the left edge to 1 at the right. */
export function zoomed([left, right]: Span, factor: number, anchor = 0.5): Span {
  const size = Math.max(NARROWEST_MS, (right - left) * factor)
  const start = left + (right - left - size) * anchor
  return [start, start + size]
}

export const panned = ([left, right]: Span, screens: number): Span => [
  left + (right - left) * screens,
  right + (right - left) * screens,
]

export const pixelOf =
  ([left, right]: Span, width: number) =>
  (x: number) =>
    ((x - left) * width) / (right - left)
