import { type ReactNode, useState } from 'react'
import { useWidth } from '../ui/use-width.ts'

export interface Series {
  name: string
  /** A CSS colour. */
  colour: string
  values: number[]
  style: 'area' | 'line' | 'bars'
}

interface Props {
  title: string
  /** Rising. Each series has a value for each. */
  xs: number[]
  /** Drawn in order, each from the baseline, so the tallest goes first. */
  series: Series[]
  /** The top of the scale, if it should be more than the largest value. */
  ceiling?: number
  formatX(x: number): string
  formatY(y: number): string
  /** What to say of the point under the pointer, and otherwise of the last. */
  describe(index: number): ReactNode
  onPick?(index: number): void
  /** At the far end of the title. */
  children?: ReactNode
}

const HEIGHT = 132
const MARGIN = { left: 52, right: 4, top: 8, bottom: 20 }

export function Chart({
  title,
  xs,
  series,
  ceiling = 0,
  formatX,
  formatY,
  describe,
  onPick,
  children,
}: Props) {
  const [frame, width] = useWidth<HTMLDivElement>()
  const [pointed, setPointed] = useState<number>()
  const values = series.flatMap((each) => each.values)
  const [low, high] = [Math.min(0, ...values), Math.max(ceiling, ...values) || 1]
  const [first = 0, last = 0] = [xs[0], xs.at(-1)]
  const hasBars = series.some(({ style }) => style === 'bars')
  const inner = Math.max(1, width - MARGIN.left - MARGIN.right)
  const slot = hasBars ? inner / xs.length : 0
  const toX = (x: number) => MARGIN.left + slot / 2 + ((x - first) * (inner - slot)) / (last - first || 1)
  const toY = (y: number) => MARGIN.top + ((high - y) * (HEIGHT - MARGIN.top - MARGIN.bottom)) / (high - low)

  const pathOf = ({ values: ys, style }: Series) => {
    if (style === 'bars') return ys.map((y, index) => `M${toX(xs[index] ?? 0)} ${toY(0)}V${toY(y)}`).join('')
    const steps = ys.map((y, index) => `H${toX(xs[index] ?? 0)}V${toY(y)}`).join('')
    return style === 'area'
      ? `M${toX(first)} ${toY(0)}${steps}V${toY(0)}Z`
      : `M${toX(first)} ${toY(ys[0] ?? 0)}${steps}`
  }
  const nearest = (pixel: number) =>
    xs.reduce(
      (best, x, index) => (Math.abs(toX(x) - pixel) < Math.abs(toX(xs[best] ?? 0) - pixel) ? index : best),
      0,
    )
  const current = Math.min(pointed ?? Infinity, xs.length - 1)

  return (
    <figure className="chart">
      <figcaption className="row">
        <h2 className="grow">{title}</h2>
        <span className="legend">
          {series.length > 1 &&
            series.toReversed().map(({ name, colour }) => (
              <span key={name}>
                <i style={{ background: colour }} />
                {name}
              </span>
            ))}
        </span>
        {children}
      </figcaption>
      <div ref={frame}>
        {/* biome-ignore lint/a11y/useKeyWithClickEvents: the tables below lead to the same places */}
        <svg
          role="img"
          aria-label={title}
          width={width}
          height={HEIGHT}
          className={onPick ? 'pickable' : ''}
          onPointerMove={({ clientX, currentTarget }) =>
            setPointed(nearest(clientX - currentTarget.getBoundingClientRect().left))
          }
          onPointerLeave={() => setPointed(undefined)}
          onClick={() => onPick?.(current)}
        >
          {[low, (low + high) / 2, high].map((y) => (
            <g key={y}>
              <path d={`M${MARGIN.left} ${Math.round(toY(y)) + 0.5}H${width}`} stroke="var(--line)" />
              <text x={MARGIN.left - 8} y={toY(y) + 4} textAnchor="end">
                {formatY(y)}
              </text>
            </g>
          ))}
          {series.map((each) => (
            <path
              key={each.name}
              d={pathOf(each)}
              fill={each.style === 'area' ? each.colour : 'none'}
              stroke={each.style === 'area' ? 'none' : each.colour}
              strokeWidth={each.style === 'bars' ? Math.min(18, Math.max(1, slot - 1)) : 2}
            />
          ))}
          {series
            .filter(({ style }) => style === 'line')
            .map(({ name, colour, values: ys }) => (
              <path
                key={name}
                d={ys.map((y, index) => `M${toX(xs[index] ?? 0)} ${toY(y)}h0`).join('')}
                stroke={colour}
                strokeWidth={7}
                strokeLinecap="round"
              />
            ))}
          {pointed !== undefined && (
            <path
              d={`M${toX(xs[current] ?? 0)} ${MARGIN.top}V${HEIGHT - MARGIN.bottom}`}
              stroke="var(--text)"
            />
          )}
          <text x={MARGIN.left} y={HEIGHT - 4}>
            {formatX(first)}
          </text>
          <text x={width - MARGIN.right} y={HEIGHT - 4} textAnchor="end">
            {formatX(last)}
          </text>
        </svg>
      </div>
      <p className="truncate muted small">{describe(current)}</p>
    </figure>
  )
}
